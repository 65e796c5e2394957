// Answers each line of its input with Trino's own library, as test_exchange.py asks.
import io.airlift.slice.Slices;
import io.airlift.stats.cardinality.HyperLogLog;
import java.util.HexFormat;
import java.util.Scanner;

public class TrinoSketches {
  public static void main(String[] arguments) {
    HexFormat hex = HexFormat.of();
    for (Scanner input = new Scanner(System.in); input.hasNextLine(); ) {
      String[] words = input.nextLine().split(" ");
      HyperLogLog sketch = HyperLogLog.newInstance(1 << Integer.parseInt(words[1]));
      for (long i = Long.parseLong(words[2]); i <= Long.parseLong(words[3]); i++) {
        if (words[0].equals("text")) {
          sketch.add(Slices.utf8Slice("\u00e9" + i));
        } else {
          sketch.add(i);
        }
      }
      if (words.length > 4) {
        sketch.mergeWith(HyperLogLog.newInstance(Slices.wrappedBuffer(hex.parseHex(words[4]))));
      }
      System.out.println(hex.formatHex(sketch.serialize().getBytes()) + " " + sketch.cardinality());
    }
  }
}
