import java.sql.*;
import java.util.*;

/** Prints what pgjdbc tells a BI tool about the database at args[0], one fact to a line. */
public class Metadata {
    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        System.out.println(label + " read");
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|", label + " ", "");
            for (String column : columns) line.add(rows.getString(column));
            System.out.println(line);
        }
    }

    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0], args[1], args[2])) {
            DatabaseMetaData about = connection.getMetaData();
            print("catalog", about.getCatalogs(), "TABLE_CAT");
            print("schema", about.getSchemas(), "TABLE_SCHEM");
            String[] kinds = {"TABLE", "VIEW"};
            print("table", about.getTables(null, "public", "%", kinds), "TABLE_NAME", "TABLE_TYPE");
            print("column", about.getColumns(null, "public", "fact\\_sales", "%"),
                "COLUMN_NAME", "TYPE_NAME", "IS_NULLABLE", "REMARKS");
            print("primary", about.getPrimaryKeys(null, "public", "dim_date"), "COLUMN_NAME", "PK_NAME");
            print("imported", about.getImportedKeys(null, "public", "fact_sales"),
                "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME");
            print("exported", about.getExportedKeys(null, "public", "dim_product"), "FKTABLE_NAME");
            print("index", about.getIndexInfo(null, "public", "dim_date", false, true), "COLUMN_NAME");
            print("identifier", about.getBestRowIdentifier(null, "public", "dim_date", 0, true), "COLUMN_NAME");
            print("type", about.getTypeInfo(), "TYPE_NAME");
            print("privilege", about.getTablePrivileges(null, "public", "sales"), "TABLE_NAME");
            print("procedure", about.getProcedures(null, "public", "%"), "PROCEDURE_NAME");
            print("function", about.getFunctions(null, "public", "%"), "FUNCTION_NAME");
            print("udt", about.getUDTs(null, "public", "%", null), "TYPE_NAME");
            System.out.println("keywords " + about.getSQLKeywords().contains("ilike"));
            System.out.println("longest " + about.getMaxColumnNameLength());
            System.out.println("user " + about.getUserName() + " in " + connection.getSchema());

            connection.setReadOnly(true);
            connection.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
            connection.setAutoCommit(false);
            PreparedStatement query = connection.prepareStatement(
                "SELECT date_day AS day, MEASURE(revenue) AS revenue FROM sales"
                    + " WHERE date_day >= ? AND units > ? AND product_category = ? GROUP BY 1 ORDER BY 1 LIMIT 3");
            query.setFetchSize(2);
            for (int run = 0; run < 7; run++) {  // from the fifth on it is prepared, and its rows are binary
                query.setDate(1, java.sql.Date.valueOf("2024-01-01"));
                query.setInt(2, 1);
                query.setString(3, "Drink");
                print("run" + run, query.executeQuery(), "day", "revenue");
            }
            connection.commit();
        }
    }
}
