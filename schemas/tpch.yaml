# The TPC-H tables as the star of the Star Schema Benchmark (O'Neil, O'Neil and Chen, 2009).
# Copy this file to starlode.yaml, and set TPCH_DIR to the output of `tpchgen-cli parquet`.
#
# TPC-H has no cities, and no brands within a category. As in that benchmark, each nation is given
# ten cities and each category forty brands; here they are made from other columns.

sources:
  regions:
    path: ${TPCH_DIR}/region.parquet
    drop: [r_comment]
  nations:
    path: ${TPCH_DIR}/nation.parquet
    drop: [n_comment]
    lookup: {regions: n_regionkey = r_regionkey}
  customers:
    path: ${TPCH_DIR}/customer.parquet
    drop: [c_address, c_comment]
    lookup: {nations: c_nationkey = n_nationkey}
  suppliers:
    path: ${TPCH_DIR}/supplier.parquet
    drop: [s_address, s_comment]
    lookup: {nations: s_nationkey = n_nationkey}
  parts:
    path: ${TPCH_DIR}/part.parquet
    drop: [p_name, p_comment]
  supplies:
    path: ${TPCH_DIR}/partsupp.parquet
    drop: [ps_availqty, ps_comment]
  orders:
    path: ${TPCH_DIR}/orders.parquet
    drop: [o_clerk, o_comment]
  lines:
    path: ${TPCH_DIR}/lineitem*.parquet
    drop: [l_shipinstruct, l_comment]
    lookup:
      orders: l_orderkey = o_orderkey
      supplies: [l_partkey = ps_partkey, l_suppkey = ps_suppkey]

dimensions:
  date: {type: date}
  customer:
    source: customers
    key: c_custkey
    attributes:
      region: r_name
      nation: n_name
      city: n_name || ' ' || right(c_phone, 1)
      segment: c_mktsegment
    hierarchy: [region, nation, city]
  supplier:
    source: suppliers
    key: s_suppkey
    attributes:
      region: r_name
      nation: n_name
      city: n_name || ' ' || right(s_phone, 1)
    hierarchy: [region, nation, city]
  part:
    source: parts
    key: p_partkey
    attributes:
      manufacturer: p_mfgr
      category: p_brand
      brand: p_brand || ' ' || p_container
    hierarchy: [manufacturer, category, brand]

facts:
  sales:
    source: lines
    dimensions:
      date: o_orderdate
      customer: o_custkey
      supplier: l_suppkey
      part: l_partkey
    attributes:
      order_id: l_orderkey
      quantity: CAST(l_quantity AS INTEGER)
      discount: CAST(l_discount * 100 AS INTEGER)
      ship_mode: l_shipmode
    measures:
      revenue: sum(l_extendedprice * (1 - l_discount))
      discounts: sum(l_extendedprice * l_discount)
      cost: sum(ps_supplycost * l_quantity)
      line_count: count(*)

measures:
  profit: revenue - cost
