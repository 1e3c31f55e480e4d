# AdventureWorksDW, Microsoft's sample bicycle maker, with one Parquet file for each table.
# Copy this file to starlode.yaml, and set ADVENTUREWORKS_DIR to the folder of those files.

sources:
  internet_lines:
    path: ${ADVENTUREWORKS_DIR}/FactInternetSales.parquet
  line_reasons:
    path: ${ADVENTUREWORKS_DIR}/FactInternetSalesReason.parquet
  reseller_lines:
    path: ${ADVENTUREWORKS_DIR}/FactResellerSales.parquet
  stock_counts:
    path: ${ADVENTUREWORKS_DIR}/FactProductInventory.parquet
  categories:
    path: ${ADVENTUREWORKS_DIR}/DimProductCategory.parquet
  subcategories:
    path: ${ADVENTUREWORKS_DIR}/DimProductSubcategory.parquet
    lookup: {categories: ProductCategoryKey}
  products:
    path: ${ADVENTUREWORKS_DIR}/DimProduct.parquet
    drop: [LargePhoto]
    lookup: {subcategories: ProductSubcategoryKey}   # keeps the 209 products that have none
  places:
    path: ${ADVENTUREWORKS_DIR}/DimGeography.parquet
  customers:
    path: ${ADVENTUREWORKS_DIR}/DimCustomer.parquet
    lookup: {places: GeographyKey}
  resellers:
    path: ${ADVENTUREWORKS_DIR}/DimReseller.parquet
    lookup: {places: GeographyKey}
  reasons:
    path: ${ADVENTUREWORKS_DIR}/DimSalesReason.parquet

dimensions:
  date:
    type: date
    fiscal_year_start: 7
  product:
    source: products
    key: ProductKey
    attributes:
      category: EnglishProductCategoryName
      subcategory: EnglishProductSubcategoryName
      name: EnglishProductName
      colour: Color
      model: ModelName
    label: name
    hierarchy: [category, subcategory, name]
  customer:
    source: customers
    key: CustomerKey
    attributes:
      country: EnglishCountryRegionName
      state: StateProvinceName
      city: City
      name: FirstName || ' ' || LastName
      gender: Gender
      education: EnglishEducation
      occupation: EnglishOccupation
    label: name
    hierarchy: [country, state, city]
  reseller:
    source: resellers
    key: ResellerKey
    attributes:
      country: EnglishCountryRegionName
      state: StateProvinceName
      city: City
      name: ResellerName
      business_type: BusinessType
    label: name
    hierarchy: [country, state, city, name]
  reason:
    source: reasons
    key: SalesReasonKey
    attributes:
      type: SalesReasonReasonType
      name: SalesReasonName
    label: name
    hierarchy: [type, name]

facts:
  internet:
    source: internet_lines
    key: [SalesOrderNumber, SalesOrderLineNumber]
    dimensions:
      date: OrderDateKey
      due_date: {dimension: date, key: DueDateKey}
      ship_date: {dimension: date, key: ShipDateKey}
      product: ProductKey
      customer: CustomerKey
      reason:                         # a line has any number of reasons, and counts in full under each
        key: [SalesOrderNumber, SalesOrderLineNumber]
        bridge: {source: line_reasons, key: SalesReasonKey}
    attributes:
      order_number: SalesOrderNumber
    measures:
      internet_sales:
        sql: sum(SalesAmount)
        format: money
      internet_cost:
        sql: sum(TotalProductCost)
        format: money
      internet_units: sum(OrderQuantity)
      internet_orders: count(distinct SalesOrderNumber)
  wholesale:
    source: reseller_lines
    key: [SalesOrderNumber, SalesOrderLineNumber]
    dimensions:
      date: OrderDateKey
      due_date: {dimension: date, key: DueDateKey}
      ship_date: {dimension: date, key: ShipDateKey}
      product: ProductKey
      reseller: ResellerKey
    attributes:
      order_number: SalesOrderNumber
    measures:
      reseller_sales:
        sql: sum(SalesAmount)
        format: money
      reseller_cost:
        sql: sum(TotalProductCost)
        format: money
      reseller_units: sum(OrderQuantity)
  inventory:
    source: stock_counts
    dimensions:
      date: DateKey
      product: ProductKey
    measures:
      stock:
        sql: sum(UnitsBalance)
        over_time: last
      units_in: sum(UnitsIn)
      units_out: sum(UnitsOut)

measures:
  sales:
    sql: internet_sales + reseller_sales
    format: money
  profit:
    sql: sales - internet_cost - reseller_cost
    format: money
  margin:
    sql: profit / sales
    format: percent
