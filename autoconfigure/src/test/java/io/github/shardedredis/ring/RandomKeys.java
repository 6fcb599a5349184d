package io.github.shardedredis.ring;

import java.util.Random;
import java.util.stream.Collectors;

/**
 * Keys that are rich in what hashes and tag rules can get wrong.
 */
final class RandomKeys {

	// Ņ, Ĩ, ĩ and ဨ end in the same byte as a line terminator does
	private static final String[] PIECES = { "{", "{", "{", "}", "}", "}", "\n", "\r", "\u0085", "\u2028", "\u2029",
			"\0", "a", "b", "7", ":", "user:", "é", "Ņ", "Ĩ", "ĩ", "ဨ", "键", "😀" };

	static String text(Random random) {
		return random.ints(random.nextInt(16), 0, PIECES.length)
			.mapToObj((i) -> PIECES[i])
			.collect(Collectors.joining());
	}

	static byte[] bytes(Random random) {
		byte[] key = new byte[random.nextInt(48)];
		random.nextBytes(key);
		return key;
	}

}
