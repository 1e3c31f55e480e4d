# Online Retail (Chen, Sain and Guo, 2012): a year of order lines from a gift wholesaler, one CSV file a day.
# Copy this file to starlode.yaml, and set ONLINE_RETAIL_DIR to the folder of those files.

sources:
  lines:
    path: ${ONLINE_RETAIL_DIR}/*.csv

dimensions:
  date: {type: date}
  product:
    source: lines
    key: StockCode
    attributes:
      name: Description
    label: name
    pick: most_common                 # a code's latest description may be blank or "damaged"
  customer:
    source: lines
    key: CustomerID
  place:                              # not under customer, since rows without one have a country too
    source: lines
    attributes:
      country: Country

facts:
  sales:                              # lines have no key, and identical ones are separate sales
    source: lines
    dimensions:
      date: InvoiceDate
      product: StockCode
      customer: CustomerID
      place:
    attributes:
      invoice: InvoiceNo
    measures:
      revenue:
        sql: sum(Quantity * UnitPrice)
        format: money
      quantity: sum(Quantity)
      invoices: count(distinct InvoiceNo)
      customers: count(distinct CustomerID)
      line_count: count(*)

measures:
  invoice_value:
    sql: revenue / invoices
    format: money

filters:
  purchases: sales.quantity > 0 and sales.revenue > 0   # without cancellations and stock adjustments
