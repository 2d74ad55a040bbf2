/** Prints a source with the given number of classes, for javac to work on. */
public class LargeSource {
    static final String CLASS = String.join("\n",
        "class C# implements Comparable<C#> {",
        "    enum Colour { RED, GREEN }",
        "    final Map<String, List<Integer>> table = new TreeMap<>();",
        "    public int compareTo(C# other) { return table.size() - other.table.size(); }",
        "    <T extends Number> Map<Boolean, List<String>> group(Collection<T> all) {",
        "        return all.stream().filter(x -> x.intValue() > #).map(x -> x + \"#\")",
        "            .collect(Collectors.partitioningBy(String::isEmpty));",
        "    }",
        "    int sum(Colour colour) {",
        "        int sum = 0;",
        "        for (Map.Entry<String, List<Integer>> entry : table.entrySet()) {",
        "            try {",
        "                switch (colour) {",
        "                    case RED: sum += entry.getValue().get(#) * 3; break;",
        "                    default: sum += group(entry.getValue()).size();",
        "                }",
        "            } catch (RuntimeException caught) {",
        "                sum--;",
        "            }",
        "        }",
        "        return sum;",
        "    }",
        "}");

    public static void main(String[] arguments) {
        System.out.println("import java.util.*;\nimport java.util.stream.*;");
        for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
            System.out.println(CLASS.replace("#", Integer.toString(i)));
        }
    }
}
