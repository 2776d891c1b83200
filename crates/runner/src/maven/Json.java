package ctsel.json;

import java.util.Collection;
import java.util.StringJoiner;

/** Writes JSON, for the hook, the agent and the tools. */
public final class Json {
    /** An object of names, each followed by its value as JSON. */
    public static String object(Object... namesAndValues) {
        StringJoiner object = new StringJoiner(",", "{", "}");
        for (int name = 0; name < namesAndValues.length; name += 2) {
            object.add("\"" + namesAndValues[name] + "\":" + namesAndValues[name + 1]);
        }
        return object.toString();
    }

    /** An array of values that are JSON already. */
    public static String array(Collection<?> values) {
        StringJoiner array = new StringJoiner(",", "[", "]");
        for (Object value : values) {
            array.add(value.toString());
        }
        return array.toString();
    }

    /** An array of texts. */
    public static String texts(Collection<String> texts) {
        StringJoiner array = new StringJoiner(",", "[", "]");
        for (String text : texts) {
            array.add(quoted(text));
        }
        return array.toString();
    }

    /** Text or null. The id of a test with parameters may hold any character. */
    public static String quoted(String text) {
        if (text == null) {
            return "null";
        }
        StringBuilder json = new StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            if (letter < ' ' || letter == '"' || letter == '\\') {
                json.append(String.format("\\u%04x", (int) letter));
            } else {
                json.append(letter);
            }
        }
        return json.append('"').toString();
    }
}
