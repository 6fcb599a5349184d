package io.github.shardedredis.connection;

import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.ConcurrencyFailureException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.shard.internal.Commands;
import io.github.shardedredis.shard.internal.Lease;
import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.shard.internal.StaleRouteException;
import io.github.shardedredis.topology.internal.Layout;
import io.github.shardedredis.topology.internal.ReservedKeys;

/**
 * Commands that carry a value from one shard to another, in steps that are not atomic
 * together. A failure at any step loses no value.
 */
final class Transfers {

	private static final int MAX_RENAME_TRIES = 16;

	private static final String READ = """
			local dump = redis.call('DUMP', KEYS[1])
			return dump and {dump, redis.call('PTTL', KEYS[1])}""";

	/** The first deletion lets the rest run on a full server. */
	private static final String COUNT_DISTINCT = """
			redis.call('DEL', KEYS[1], KEYS[2])
			local result
			for _, sketch in ipairs(ARGV) do
				redis.call('SET', KEYS[2], sketch)
				result = redis.pcall('PFMERGE', KEYS[1], KEYS[2])
				if result.err then break end
			end
			if not result.err then result = redis.pcall('PFCOUNT', KEYS[1]) end
			redis.call('DEL', KEYS[1], KEYS[2])
			return result""";

	private Transfers() {
	}

	static void requireSameDatabase(CommandArguments command) {
		boolean copy = command.size() > 4 && Commands.is(command, 0, "COPY");
		if (copy && IntStream.range(3, command.size()).anyMatch((at) -> Commands.is(command, at, "DB"))) {
			throw Planner.refusal(command,
					"With DB it would put a key where the ring does not look. Leave that option out");
		}
	}

	static Plan copy(Router router, KeyedCommand command) {
		boolean replace = command.command().size() > 3;
		if (replace && !(command.command().size() == 4 && Commands.is(command.command(), 3, "REPLACE"))) {
			throw new JedisDataException("ERR syntax error");
		}
		return new Plan.Procedure(() -> {
			try {
				return transfer(router, command, replace) ? 1L : 0L;
			}
			catch (JedisDataException ex) {
				if (Replies.isError(ex, "BUSYKEY")) {
					return 0L;
				}
				throw ex;
			}
		});
	}

	static Plan rename(Router router, KeyedCommand command) {
		if (command.command().size() != 3) {
			throw KeyedCommand.malformed(command.command());
		}
		return new Plan.Procedure(() -> {
			boolean copied = false;
			for (int tries = 0; tries < MAX_RENAME_TRIES; tries++) {
				try (Lease lease = router.topology().route((layout) -> watch(layout, command.key(0)))) {
					if (!transfer(router, command, true)) {
						throw new JedisDataException("ERR no such key"
								+ (copied ? " [It was removed during the RENAME. " + leftover(command) + "]" : ""));
					}
					copied = true;
					if (removeIfUntouched(lease, command.key(0), router.topology().fleet().keys().scratch(0))) {
						return SafeEncoder.encode("OK");
					}
				}
				catch (ShardUnavailableException ex) {
					throw copied ? new ShardUnavailableException("RENAME stopped halfway. " + leftover(command)
							+ " Its last step failed: " + ex.getMessage(), ex.getShard(), true, ex) : ex;
				}
			}
			throw new ConcurrencyFailureException("RENAME gave up because '" + Replies.printable(command.key(0))
					+ "' keeps changing, and still exists. " + leftover(command)
					+ " Give both keys the same hash tag to rename atomically.");
		});
	}

	private static String leftover(KeyedCommand rename) {
		return "The key '" + Replies.printable(rename.key(1)) + "' holds a copy of it.";
	}

	private static Lease watch(Layout layout, byte[] key) {
		layout.prepare(List.of(key));
		Lease lease = layout.session(layout.slot(key)).lease();
		try {
			Replies.orThrow(lease.execute(List.of(Commands.of(Protocol.Command.WATCH, key)))[0]);
			return lease;
		}
		catch (RuntimeException ex) {
			lease.close();
			throw ex;
		}
	}

	/**
	 * Comparing contents would not do: a rename the other way writes the same value back,
	 * and both keys would go. The key is renamed first, so that listeners see no
	 * {@code del} event for it.
	 */
	private static boolean removeIfUntouched(Lease lease, byte[] key, byte[] scratch) {
		try {
			List<CommandArguments> removal = Commands.transaction(List
				.of(Commands.of(Protocol.Command.RENAME, key, scratch), Commands.of(Protocol.Command.UNLINK, scratch)));
			List<@Nullable Object> results = Replies.list(Replies.ofTransaction(lease.execute(removal)));
			return !results.isEmpty()
					&& (Replies.isError(results.get(0), "ERR no such key") || Replies.orThrow(results.get(0)) != null);
		}
		catch (StaleRouteException ex) {
			return false;
		}
	}

	/** Copies the first key to the second. Returns false if it is missing. */
	private static boolean transfer(Router router, KeyedCommand command, boolean replace) {
		List<@Nullable Object> found = Replies
			.list(router.executeAt(command.key(0), Commands.eval(READ, List.of(command.key(0)))));
		if (found.isEmpty()) {
			return false;
		}
		long ttl = Replies.number(found.get(1));
		CommandArguments restore = Commands.of(Protocol.Command.RESTORE, command.key(1),
				(ttl < 0) ? 0 : Math.max(1, ttl), Replies.bytes(found.get(0)));
		router.executeAt(command.key(1), replace ? restore.add("REPLACE") : restore);
		return true;
	}

	/** Counts cannot be added up, so one server merges copies of the sketches. */
	static Plan countDistinct(Router router, KeyedCommand command) {
		ReservedKeys reserved = router.topology().fleet().keys();
		return new Plan.Procedure(() -> {
			Object[] sketches = router
				.execute(command.keys().stream().map((key) -> Commands.of(Protocol.Command.GET, key)).toList())
				.stream()
				.filter(Objects::nonNull)
				.map(Replies::bytes)
				.toArray();
			return (sketches.length == 0) ? (Object) 0L : router.executeAt(command.key(0),
					Commands.eval(COUNT_DISTINCT, List.of(reserved.scratch(0), reserved.scratch(1)), sketches));
		});
	}

}
