"""From the stored copies to the rows that the star is built from: cleaning, lookups and SQL."""
