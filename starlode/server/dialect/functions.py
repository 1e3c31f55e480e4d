"""The functions that clients may call. Any other is refused, whatever DuckDB has of that name."""

from starlode.server.limits import MAX_MADE_TEXT

# sqlglot has a node for each of these, and writes it for DuckDB with the same meaning.
_AS_PARSED = """abs array array_agg avg bool_and bool_or coalesce concat corr count covar_pop covar_samp
cume_dist date_trunc dense_rank exists exp first_value generate_series greatest grouping lag last_value lead
least length ln lower max min nth_value ntile nullif percent_rank percentile_cont percentile_disc power rank
replace round row_number sign sqrt stddev stddev_pop stddev_samp sum trunc unnest upper var_pop var_samp
variance"""
AS_PARSED = _AS_PARSED.upper().split()
SPECIAL_SYNTAX = (
    "CAST",
    "CEIL",
    "EXTRACT",
    "FLOOR",
    "OVERLAY",
    "POSITION",
    "STRING_AGG",
    "SUBSTRING",
    "TRIM",
)

_SAME = """acos age array_append array_cat array_position array_to_string ascii asin atan atan2 bit_length
cbrt ceiling chr concat_ws cos cot degrees generate_subscripts isfinite left log log10 ltrim make_date
make_time make_timestamp md5 mod now pi pow radians regexp_replace regexp_split_to_array reverse right
rtrim sin split_part starts_with string_to_array strpos tan timezone to_json translate"""
# Each with its name in DuckDB.
SCALAR = {name: name for name in _SAME.split()} | {
    "btrim": "trim",
    "cardinality": "len",
    "char_length": "length",
    "character_length": "length",
    "json_build_array": "json_array",
    "json_build_object": "json_object",
    "octet_length": "strlen",
    "random": "random",
    "row_to_json": "to_json",
    "statement_timestamp": "now",
    "transaction_timestamp": "now",
}
NOT_ROW_WISE = ("random", "generate_subscripts", "_pg_expandarray")

_REGRESSIONS = "avgx avgy count intercept r2 slope sxx sxy syy"
AGGREGATE = {
    **{name: name for name in ("bit_and", "bit_or", "mode", *(f"regr_{r}" for r in _REGRESSIONS.split()))},
    "every": "bool_and",
    "json_agg": "json_group_array",
}

_TOO_LONG = f"error('A text of over {MAX_MADE_TEXT:,} characters is past the limit.')"

# DuckDB macros, for those that it lacks or that mean something else there.
MACROS = {
    "array_length": "(items, dimension) AS CASE WHEN dimension = 1 THEN nullif(len(items), 0) END",
    "array_lower": "(items, dimension) AS CASE WHEN dimension = 1 AND len(items) > 0 THEN 1 END",
    "array_upper": "(items, dimension) AS CASE WHEN dimension = 1 THEN nullif(len(items), 0) END",
    "div": "(a, b) AS CAST(trunc(CAST(a AS DOUBLE) // b) AS DECIMAL(38, 0))",
    "initcap": r"""(text) AS array_to_string(list_transform(
        regexp_extract_all(text, '[\pL\pN]+|[^\pL\pN]+'),
        lambda word: upper(word[1]) || lower(word[2:])), '')""",
    "quote_ident": """(name) AS CASE WHEN regexp_full_match(name, '[a-z_][a-z0-9_]*') THEN name
        ELSE '"' || replace(name, '"', '""') || '"' END""",
    "quote_literal": "(text) AS '''' || replace(CAST(text AS VARCHAR), '''', '''''') || ''''",
    "repeat": f"(text, n) AS repeat(text, if(length(text) * n > {MAX_MADE_TEXT}, {_TOO_LONG}, n))",
    **{
        name: f"""(text, n, fill := ' ')
            AS {name}(text, CAST(if(n > {MAX_MADE_TEXT}, {_TOO_LONG}, n) AS INTEGER), fill)"""
        for name in ("lpad", "rpad")
    },
    "to_hex": "(n) AS lower(to_hex(n))",
    "substr": """(text, start) AS substr(text, greatest(start, 1) + 0 * start),
        (text, start, size) AS substr(text, greatest(start, 1) + 0 * start,
            greatest(size + least(start - 1, 0), 0) + 0 * size)""",
    "width_bucket": """(x, low, high, buckets) AS CAST(CASE WHEN x IS NOT NULL THEN
        least(greatest(floor((x - low) * buckets / (high - low)) + 1, 0), buckets + 1) END AS INTEGER)""",
    "_pg_expandarray": "(items) AS unnest(list_transform(items, lambda x, n: {'x': x, 'n': n}))",
    # The next two have no name in PostgreSQL. They serve where the type of a value is not known beforehand.
    "summand": """(x BIGINT) AS CAST(x AS DECIMAL(19, 0)), (x HUGEINT) AS CAST(x AS DECIMAL(38, 0)),
        (x INTEGER) AS x, (x SMALLINT) AS x, (x) AS x""",
    "as_numeric": """(x VARCHAR) AS CAST(x AS DECIMAL(38, 12)), (x BIGINT) AS CAST(x AS DECIMAL(19, 0)),
        (x HUGEINT) AS CAST(x AS DECIMAL(38, 0)), (x) AS x""",
}
