package io.github.shardedredis.ring;

import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Reads and lists the identifiers by which configuration names an enum constant.
 */
final class Ids {

	private Ids() {
	}

	static <T> T parse(String kind, String text, List<T> choices, Function<T, String> id) {
		return choices.stream()
			.filter((choice) -> id.apply(choice).equalsIgnoreCase(text))
			.findFirst()
			.orElseThrow(() -> new IllegalArgumentException(
					"There is no " + kind + " '" + text + "'. Use one of: " + join(choices, id) + "."));
	}

	static <T> String join(Collection<T> choices, Function<T, String> id) {
		return choices.stream().map(id).collect(Collectors.joining(", "));
	}

}
