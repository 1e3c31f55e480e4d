# The model of the shop that `starlode demo` generates. None of its data is real.

sources:
  lines:
    path: exports/orders_*.csv
  products:
    path: catalog.xlsx
    sheet: Products
  customers:
    path: customers.csv
  regions:
    path: regions.json
  stores:
    path: stores.parquet
    lookup: {regions: region_id}      # brings in the region's name
  counts:
    path: stock/*.parquet

dimensions:
  date: {type: date}                  # a generated calendar
  product:
    source: products
    key: product_id
    attributes:
      category: Category
      subcategory: Sub-Category
      name: Product Name
      colour: lower(Colour)
    label: name
    hierarchy: [category, subcategory, name]
  customer:
    source: customers
    key: customer_id
    attributes: [country, city, segment]
    hierarchy: [country, city]
    history:                          # a sale stays where the customer lived at the time
      track: [country, city]
      effective: updated_at
  store:
    source: stores
    key: store_id
    attributes: [region, name]
    label: name
    hierarchy: [region, name]

facts:
  sales:
    source: lines
    key: [order_id, line_no]          # a line that is exported again is updated
    dimensions:
      date: ordered_at
      ship_date: {dimension: date, key: shipped_on}
      product: product_id
      customer: customer_id
      store: store_id
    attributes: [order_id, channel]
    measures:
      revenue: sum(quantity * price)
      cost: sum(quantity * unit_cost)
      units: sum(quantity)
      orders: count(distinct order_id)
      line_count: count(*)
  inventory:
    source: counts
    dimensions: {date: counted_on, product: product_id, store: store_id}
    measures:
      stock:
        sql: sum(units)
        over_time: last               # a balance is not added up over dates

measures:
  profit: revenue - cost
  margin:
    sql: profit / revenue
    format: percent

filters:
  online: sales.channel = 'web'

queries:                              # starlode query @trend
  headline:
    measures: [revenue, "growth(revenue, year) as growth", margin, orders]
  trend:
    measures: [revenue, margin]
    by: date.month
  categories:
    measures: revenue
    by: store
    columns: product.category
    totals: true
  best_sellers:
    measures: [revenue, margin]
    by: product
    top: 10

reports:                              # starlode report monthly
  monthly:
    title: Monthly trading
    period: latest month
    queries:
      The month: headline
      Twelve months: {query: trend, periods: 12}
      Stores and categories: categories
      Best sellers: best_sellers
