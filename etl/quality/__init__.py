"""The quality report: what is missing, invalid, inconsistent, repeated or late. It changes nothing."""
