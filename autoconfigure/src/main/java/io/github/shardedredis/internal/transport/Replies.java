package io.github.shardedredis.internal.transport;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.SafeEncoder;

/**
 * Reads RESP2 replies as Jedis parses them: a byte array, a number, a list or null. Where
 * several are returned together, an exception stands in for each that failed.
 */
public final class Replies {

	private static final String RUN_ID = "\nrun_id:";

	private Replies() {
	}

	public static @Nullable Object orThrow(@Nullable Object reply) {
		if (reply instanceof RuntimeException failure) {
			throw failure;
		}
		return reply;
	}

	public static @Nullable Object orFailure(Supplier<@Nullable Object> action) {
		try {
			return action.get();
		}
		catch (RuntimeException ex) {
			return ex;
		}
	}

	/** Returns the replies to a request that has failed as a whole. */
	public static @Nullable Object[] allFailed(List<?> request, RuntimeException failure) {
		return Collections.nCopies(request.size(), failure).toArray();
	}

	/**
	 * Returns the reply to {@code EXEC}, which is null if a watch aborted it. Throws the
	 * first error, which says more than {@code EXECABORT} does.
	 */
	public static @Nullable Object ofTransaction(@Nullable Object[] replies) {
		Arrays.stream(replies).forEach(Replies::orThrow);
		return replies[replies.length - 1];
	}

	public static long number(@Nullable Object reply) {
		return (reply instanceof byte[]) ? Long.parseLong(text(reply)) : (Long) Objects.requireNonNull(orThrow(reply));
	}

	public static byte[] bytes(@Nullable Object reply) {
		return (byte[]) Objects.requireNonNull(orThrow(reply));
	}

	public static String text(@Nullable Object reply) {
		return SafeEncoder.encode(bytes(reply));
	}

	/** Returns an empty list for a null reply. */
	@SuppressWarnings("unchecked")
	public static List<@Nullable Object> list(@Nullable Object reply) {
		return (reply != null) ? (List<@Nullable Object>) Objects.requireNonNull(orThrow(reply)) : List.of();
	}

	@SuppressWarnings("unchecked")
	public static List<byte[]> byteList(@Nullable Object reply) {
		return (List<byte[]>) (List<?>) list(reply);
	}

	/** Reads a list of names and values. Leaves out fields that have no value. */
	public static Map<String, Object> fields(@Nullable Object reply) {
		List<@Nullable Object> pairs = list(reply);
		Map<String, Object> fields = new HashMap<>();
		for (int i = 0; i < pairs.size(); i += 2) {
			Object value = pairs.get(i + 1);
			if (value != null) {
				fields.put(text(pairs.get(i)), value);
			}
		}
		return fields;
	}

	/** Parses the reply to {@code INFO}. */
	public static Map<String, String> info(@Nullable Object reply) {
		Map<String, String> fields = new LinkedHashMap<>();
		text(reply).lines()
			.map((line) -> line.split(":", 2))
			.filter((pair) -> pair.length == 2)
			.forEach((pair) -> fields.put(pair[0], pair[1]));
		return fields;
	}

	/** Finds one field of {@code INFO}, which a scan needs for each of its pages. */
	public static @Nullable String runId(@Nullable Object info) {
		String text = text(info);
		int at = text.indexOf(RUN_ID);
		return (at >= 0) ? text.substring(at + RUN_ID.length(), text.indexOf('\r', at)) : null;
	}

	public static boolean isError(@Nullable Object reply, String prefix) {
		return reply instanceof JedisDataException error && String.valueOf(error.getMessage()).startsWith(prefix);
	}

	public static boolean isUnknownCommand(@Nullable Object reply) {
		return isError(reply, "ERR unknown command");
	}

	/** A server that cannot save refuses {@code PING}, but serves reads and pub/sub. */
	public static boolean isDiskError(@Nullable Object reply) {
		return isError(reply, "MISCONF ");
	}

	/** Renders a key for a message: printable, and at most a line long. */
	public static String printable(byte[] key) {
		int shown = Math.min(key.length, 100);
		return ByteText.printAscii(Arrays.copyOf(key, shown)) + ((shown < key.length) ? "..." : "");
	}

	/** Whether a command is lacking, or is denied, also within a script. */
	public static boolean isRefusal(@Nullable Object reply) {
		return isUnknownCommand(reply) || (reply instanceof JedisDataException error
				&& Stream.of("NOPERM", "ACL failure in script", "can't run this command", "can only be dumped")
					.anyMatch(String.valueOf(error.getMessage())::contains));
	}

}
