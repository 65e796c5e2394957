import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.HexFormat;
import java.util.UUID;

/** Sketches and bound parameters through JDBC, with text and with binary transfer. */
public final class JdbcTest {
  private static final String ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
  private static final Object[][] PARAMETERS = {
    {(short) 1, "1::bigint"},
    {1, "1::bigint"},
    {1L, "1"},
    {1.5f, "1.5::float8"},
    {1.5, "1.5::real"},
    {new BigDecimal("1.50"), "1.5"},
    {"Z\u00fcrich", "'Z\u00fcrich'::text"},
    {true, "true"},
    {new byte[] {0, -1}, "'\\x00ff'::bytea"},
    {UUID.fromString(ID), "'" + ID + "'::uuid"},
    {LocalDate.of(2026, 1, 2), "date '2026-01-02'"},
    {OffsetDateTime.parse("2026-01-02T03:00Z"), "timestamptz '2026-01-02 04:00+01'"},
    {new long[] {1, 2}, "ARRAY[1, 2]"},
  };
  private static int passed = 0;

  private JdbcTest() {}

  private static void expect(boolean holds, String what) {
    if (!holds) {
      throw new AssertionError(what);
    }
    passed++;
  }

  private static void expectTrue(Connection connection, String sql, Object parameter)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setObject(1, parameter);
      ResultSet result = statement.executeQuery();
      expect(result.next() && result.getBoolean(1), sql);
    }
  }

  private static void roundTrip(Connection connection, String builder) throws SQLException {
    String sketch = "(SELECT " + builder + " FROM generate_series(1, 50000) i)";
    try (PreparedStatement read = connection.prepareStatement("SELECT s, s::bytea FROM " + sketch + " v(s)")) {
      ResultSet result = read.executeQuery();
      result.next();
      String asText = result.getString(1);
      byte[] asBytes = result.getBytes(2);
      expect(asText.equals("\\x" + HexFormat.of().formatHex(asBytes)), "text is the bytes in hex");
      expectTrue(connection, "SELECT ?::hll = " + sketch, asText);
      expectTrue(connection, "SELECT ?::hll = " + sketch, asBytes);
    }
  }

  // The body of this method is the example in the manual.
  private static long manualsExample(Connection connection) throws SQLException {
    PreparedStatement make = connection.prepareStatement("SELECT hll_of(?)::bytea");
    make.setLong(1, 42);
    ResultSet made = make.executeQuery();
    made.next();
    byte[] sketch = made.getBytes(1);

    PreparedStatement add = connection.prepareStatement("SELECT hll_count(?::hll || hll_of(?))");
    add.setBytes(1, sketch);
    add.setString(2, "anna");
    ResultSet added = add.executeQuery();
    added.next();
    long count = added.getLong(1);
    return count;
  }

  private static String withoutSpaces(String path) throws java.io.IOException {
    return Files.readString(Path.of(path)).replaceAll("\\s", "");
  }

  public static void main(String[] arguments) throws SQLException, java.io.IOException {
    String example = withoutSpaces("docs/clients.md").replaceAll(".*```java(.*?)```.*", "$1");
    expect(withoutSpaces("test/clients/JdbcTest.java").contains(example), "the manual's example");

    // A threshold of -1 asks for binary transfer from the first execution.
    for (String mode : new String[] {"&binaryTransfer=false", "&prepareThreshold=-1"}) {
      try (Connection connection = DriverManager.getConnection(System.getenv("JDBC_URL") + mode)) {
        for (Object[] pair : PARAMETERS) {
          expectTrue(connection, "SELECT hll_of(?) = hll_of(" + pair[1] + ")", pair[0]);
        }
        roundTrip(connection, "hll_agg(i)");
        roundTrip(connection, "hll_add_agg(hll_hash_integer(i))");
        expect(manualsExample(connection) == 2, "the example counts two");
      }
    }
    System.out.println("JDBC: " + passed + " passed, 0 failed");
  }
}
