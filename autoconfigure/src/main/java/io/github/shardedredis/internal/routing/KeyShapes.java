package io.github.shardedredis.internal.routing;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.ring.HashRing;

/**
 * Guesses what the keys of one command stand for: {@code cart:7} has the shape
 * {@code cart:*}. From the shapes it makes tag patterns that would keep such keys
 * together.
 */
public final class KeyShapes {

	/** Words, and then an id, which is anything that has more than letters. */
	private static final Pattern SEGMENT = Pattern.compile("((?:[A-Za-z]{1,32}[_./-]){0,8})(.*)", Pattern.DOTALL);

	private static final Pattern WORD = Pattern.compile("[A-Za-z_./-]{0,64}");

	private final List<List<Segment>> segments;

	public KeyShapes(List<byte[]> keys) {

		List<List<String>> split = keys.stream()
			.map((key) -> List.of(new String(key, StandardCharsets.ISO_8859_1).split(":", -1)))
			.toList();
		this.segments = split.stream().map((key) -> segments(key, split)).toList();
	}

	private static List<Segment> segments(List<String> key, List<List<String>> all) {
		boolean onlyWords = key.stream().allMatch(WORD.asMatchPredicate());
		int wordId = onlyWords ? wordId(key, all) : -1;
		return IntStream.range(0, key.size()).mapToObj((at) -> {
			Matcher parts = SEGMENT.matcher(key.get(at));
			if (!WORD.matcher(key.get(at)).matches() && parts.matches()) {
				return new Segment(parts.group(1), parts.group(2));
			}
			return (at == wordId) ? new Segment("", key.get(at)) : new Segment(key.get(at), null);
		}).toList();
	}

	/** An id of letters is where keys of a kind differ, or keys of two kinds agree. */
	private static int wordId(List<String> key, List<List<String>> all) {
		for (int at = 1; at < key.size(); at++) {
			for (List<String> other : all) {
				boolean sameKind = other.size() == key.size() && other.subList(0, at).equals(key.subList(0, at));
				if (sameKind ? !other.get(at).equals(key.get(at))
						: !other.get(0).equals(key.get(0)) && other.lastIndexOf(key.get(at)) > 0) {
					return at;
				}
			}
		}
		return (key.size() > 1) ? key.size() - 1 : -1;
	}

	public List<String> shapes() {
		return this.segments.stream().map((key) -> shape(key, null)).distinct().sorted().toList();
	}

	/** Returns an id that all the keys hold, if there is one. */
	public @Nullable String sharedId() {
		return this.segments.stream()
			.flatMap(List::stream)
			.map(Segment::id)
			.filter((id) -> id != null && this.segments.stream()
				.allMatch((key) -> key.stream().anyMatch((segment) -> id.equals(segment.id()))))
			.findFirst()
			.orElse(null);
	}

	/**
	 * Returns patterns that may give the keys one tag. Without a shared id, that puts all
	 * keys of these shapes on one shard.
	 */
	List<String> patterns(@Nullable String id) {
		String prefix = shapes().stream()
			.map((shape) -> shape.split("\\*", -1)[0])
			.reduce(KeyShapes::commonPrefix)
			.orElse("");
		String word = prefix.contains(":") ? prefix.substring(0, prefix.lastIndexOf(':') + 1) : ":";
		return this.segments.stream()
			.map((key) -> (id != null) ? shape(key, id) : shape(key, null).replaceFirst(Pattern.quote(word), "{$0}"))
			.toList();
	}

	private static String commonPrefix(String one, String other) {
		int differs = Arrays.mismatch(one.toCharArray(), other.toCharArray());
		return (differs < 0) ? one : one.substring(0, differs);
	}

	/** Puts braces around the first star that stands for the tag, if one is given. */
	private static String shape(List<Segment> key, @Nullable String tag) {
		int tagged = (tag != null) ? key.stream().map(Segment::id).toList().indexOf(tag) : -1;
		return IntStream.range(0, key.size())
			.mapToObj((at) -> key.get(at).words() + ((key.get(at).id() == null) ? "" : (at == tagged) ? "{*}" : "*"))
			.collect(Collectors.joining(":"));
	}

	/** Whether every ring with these tag rules keeps the keys together. */
	public static boolean shareATag(HashRing ring, List<byte[]> keys) {
		return keys.stream().allMatch((key) -> Arrays.equals(hashedPart(ring, key), hashedPart(ring, keys.get(0))));
	}

	/** A key with no hash tag is its own. */
	public static byte[] hashedPart(HashRing ring, byte[] key) {
		return Objects.requireNonNullElse(ring.hashTag(key), key);
	}

	private record Segment(String words, @Nullable String id) {
	}

}
