# FoodMart, the sample grocery chain of the Mondrian OLAP server, with one Parquet file for each table.
# Copy this file to starlode.yaml, and set FOODMART_DIR to the folder of those files.
#
# As in Mondrian's cubes, `sales` and `inventory` hold 1997. The sales of December 1998 are a fact of their own.

sources:
  days:
    path: ${FOODMART_DIR}/time_by_day.parquet
  sales_1997:
    path: ${FOODMART_DIR}/sales_fact_1997.parquet
    lookup: {days: time_id}
  sales_dec_1998:
    path: ${FOODMART_DIR}/sales_fact_dec_1998.parquet
    lookup: {days: time_id}
  inventory_1997:
    path: ${FOODMART_DIR}/inventory_fact_1997.parquet
    lookup: {days: time_id}
  salaries:
    path: ${FOODMART_DIR}/salary.parquet
  product_classes:
    path: ${FOODMART_DIR}/product_class.parquet
  products:
    path: ${FOODMART_DIR}/product.parquet
    lookup: {product_classes: product_class_id}
  customers:
    path: ${FOODMART_DIR}/customer.parquet
  stores:
    path: ${FOODMART_DIR}/store.parquet
  promotions:
    path: ${FOODMART_DIR}/promotion.parquet
  warehouses:
    path: ${FOODMART_DIR}/warehouse.parquet
  employees:
    path: ${FOODMART_DIR}/employee.parquet
  departments:
    path: ${FOODMART_DIR}/department.parquet

dimensions:
  date: {type: date}
  product:
    source: products
    key: product_id
    attributes:
      family: product_family
      department: product_department
      category: product_category
      subcategory: product_subcategory
      brand: brand_name
      name: product_name
    label: name
    hierarchy: [family, department, category, subcategory, brand, name]
  customer:
    source: customers
    key: customer_id
    attributes:
      country: country
      state: state_province
      city: city
      name: fullname
      gender: gender
      marital_status: marital_status
      education: education
      income: yearly_income
      occupation: occupation
      member_card: member_card
    label: name
    hierarchy: [country, state, city]
  store:
    source: stores
    key: store_id
    attributes:
      country: store_country
      state: store_state
      city: store_city
      name: store_name
      type: store_type
      sqft: store_sqft
    label: name
    hierarchy: [country, state, city, name]
  promotion:
    source: promotions
    key: promotion_id
    attributes:
      media: media_type
      name: promotion_name
    label: name
  warehouse:
    source: warehouses
    key: warehouse_id
    attributes:
      country: warehouse_country
      state: warehouse_state_province
      city: warehouse_city
      name: warehouse_name
    label: name
    hierarchy: [country, state, city, name]
  employee:
    source: employees
    key: employee_id
    parent: supervisor_id
    attributes:
      name: full_name
      position: position_title
      role: management_role
    label: name
  department:
    source: departments
    key: department_id
    attributes:
      name: department_description
    label: name

facts:
  sales:
    source: sales_1997
    dimensions:
      date: the_date
      product: product_id
      customer: customer_id
      store: store_id
      promotion: promotion_id
    measures:
      units:
        sql: sum(unit_sales)
        format: integer
      revenue:
        sql: sum(store_sales)
        format: money
      cost:
        sql: sum(store_cost)
        format: money
      promotion_revenue:
        sql: sum(store_sales) filter (where promotion_id <> 0)
        format: money
      customers: count(distinct customer_id)
      line_count: count(*)
  december_sales:
    source: sales_dec_1998
    dimensions:
      date: the_date
      product: product_id
      customer: customer_id
      store: store_id
      promotion: promotion_id
    measures:
      december_units:
        sql: sum(unit_sales)
        format: integer
      december_revenue:
        sql: sum(store_sales)
        format: money
  inventory:
    source: inventory_1997
    dimensions:
      date: the_date
      product: product_id
      store: store_id
      warehouse: warehouse_id
    measures:
      units_ordered: sum(units_ordered)
      units_shipped: sum(units_shipped)
      warehouse_revenue:
        sql: sum(warehouse_sales)
        format: money
      warehouse_cost:
        sql: sum(warehouse_cost)
        format: money
  payroll:
    source: salaries
    dimensions:
      date: pay_date
      employee: employee_id
      department: department_id
    measures:
      salary:
        sql: sum(salary_paid)
        format: money
      employees: count(distinct employee_id)
      pay_records: count(*)
  floor_space:                        # the table of stores, as a fact
    source: stores
    key: store_id
    dimensions:
      store: store_id
    measures:
      store_sqft: sum(store_sqft)
      grocery_sqft: sum(grocery_sqft)
      stores: count(*)

measures:
  profit:
    sql: revenue - cost
    format: money
  margin:
    sql: profit / revenue
    format: percent
  salary_per_employee:
    sql: salary / employees
    format: money
