package io.github.shardedredis.ring;

import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Gives a hash tag to keys whose names have none. In {@code user:{*}:*}, each star
 * matches the shortest run of bytes that lets the whole key match, and the braces mark
 * the tag. This is a storage format, specified in {@code docs/placements.md}.
 */
final class TagPattern {

	private static final int MAX_LENGTH = 256;

	/** The text before the first star, between stars, and after the last. */
	private final byte[][] literals;

	private final Edge open;

	private final Edge close;

	private TagPattern(byte[][] literals, Edge open, Edge close) {
		this.literals = literals;
		this.open = open;
		this.close = close;
	}

	static TagPattern parse(String text) {
		byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
		require(bytes.length <= MAX_LENGTH, text, "is longer than " + MAX_LENGTH + " bytes. Shorten it.");
		List<byte[]> literals = new ArrayList<>();
		ByteArrayOutputStream literal = new ByteArrayOutputStream();
		List<Edge> edges = new ArrayList<>();
		StringBuilder braces = new StringBuilder();
		for (int i = 0; i < bytes.length; i++) {
			switch (bytes[i]) {
				case '{', '}' -> {
					braces.append((char) bytes[i]);
					edges.add(new Edge(literals.size(), literal.size()));
				}
				case '*' -> {
					require(literals.isEmpty() || literal.size() > 0, text,
							"has two stars with no text between them. Remove one.");
					literals.add(literal.toByteArray());
					literal.reset();
				}
				case '\\' -> {
					require(++i < bytes.length && "*{}\\".indexOf(bytes[i]) >= 0, text,
							"has a backslash that escapes nothing. Put one only before a literal *, {, } or \\.");
					literal.write(bytes[i]);
				}
				default -> literal.write(bytes[i]);
			}
		}
		literals.add(literal.toByteArray());
		require("{}".contentEquals(braces) && !edges.get(0).equals(edges.get(1)), text,
				"does not mark one tag. Put one pair of braces around the part that places the key, as in cart:{*}.");
		return new TagPattern(literals.toArray(byte[][]::new), edges.get(0), edges.get(1));
	}

	private static void require(boolean condition, String text, String problem) {
		if (!condition) {
			throw new IllegalArgumentException("The tag pattern '" + text + "' " + problem);
		}
	}

	/** Returns the range of the tag as a {@link TagRule} does. An empty tag is none. */
	long find(byte[] key) {
		int from = 0;
		int to = 0;
		int matched = 0;
		for (int index = 0; index < this.literals.length; index++) {
			int at = locate(index, key, matched);
			if (at < 0) {
				return TagRule.NO_TAG;
			}
			from = (index == this.open.literal()) ? at + this.open.offset() : from;
			to = (index == this.close.literal()) ? at + this.close.offset() : to;
			matched = at + this.literals[index].length;
		}
		return (matched == key.length && to > from) ? TagRule.range(from, to) : TagRule.NO_TAG;
	}

	/**
	 * The first literal starts the key, the last ends it, and others come when they can.
	 */
	private int locate(int index, byte[] key, int earliest) {
		byte[] literal = this.literals[index];
		if (index == 0 || index == this.literals.length - 1) {
			int at = (index == 0) ? 0 : key.length - literal.length;
			return (at >= earliest && standsAt(literal, key, at)) ? at : -1;
		}
		char first = (char) Byte.toUnsignedInt(literal[0]);
		int at = TagRule.indexOf(key, first, earliest);
		while (at >= 0 && !standsAt(literal, key, at)) {
			at = TagRule.indexOf(key, first, at + 1);
		}
		return at;
	}

	private static boolean standsAt(byte[] literal, byte[] key, int at) {
		return at + literal.length <= key.length
				&& Arrays.equals(key, at, at + literal.length, literal, 0, literal.length);
	}

	/** Where a brace stands: in which literal, and after how many of its bytes. */
	private record Edge(int literal, int offset) {
	}

}
