package io.github.shardedredis.topology.internal;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.shard.internal.Commands;
import io.github.shardedredis.shard.internal.Lease;
import io.github.shardedredis.shard.internal.Replies;
import io.github.shardedredis.shard.internal.ShardSession;
import io.github.shardedredis.shard.internal.Wire;

/**
 * Moves keys from their old owner to their new one, while other instances do the same and
 * any of them may pause or die. {@code docs/architecture.md} says why each step is there.
 */
public final class KeyMover {

	/** {@code WATCH} takes time that grows with the square of this. */
	private static final int MAX_BATCH = 128;

	private static final int MAX_BATCH_BYTES = 4 * 1024 * 1024;

	/** The lowest {@code proto-max-bulk-len} that a server can have. */
	private static final int LARGE_KEY_BYTES = 1024 * 1024;

	private static final int MAX_TRIES = 50;

	/** How much later than its deadline a moved key may expire. */
	private static final long MAX_LATENESS_MILLIS = 100;

	private static final long NO_TTL = -1;

	private static final long GONE = -2;

	/** Returns a dump and a TTL for each key, until it has enough bytes. */
	private static final String DUMP = """
			local found, room = {}, tonumber(ARGV[1])
			for i, key in ipairs(KEYS) do
				local dump = redis.call('DUMP', key)
				found[2 * i - 1], found[2 * i] = dump, dump and redis.call('PTTL', key) or -2
				room = room - (dump and #dump or 0)
				if room <= 0 then break end
			end
			return found""";

	/** Renames first, so that listeners see no {@code del} event for the key. */
	private static final String REMOVE = """
			local removed = 0
			for i = 2, #KEYS do
				if redis.call('EXISTS', KEYS[i]) == 1 then
					redis.call('RENAME', KEYS[i], KEYS[1])
					redis.call('UNLINK', KEYS[1])
					removed = removed + 1
				end
			end
			return removed""";

	/** The first deletion lets the rest run on a full server. */
	private static final String TOUCH = """
			for _, guard in ipairs(KEYS) do
				redis.call('DEL', guard)
				redis.call('SET', guard, '')
				redis.call('DEL', guard)
			end""";

	private final ReservedKeys reserved;

	public KeyMover(ReservedKeys reserved) {
		this.reserved = reserved;
	}

	/** Returns once none of the keys is on the source, with how many this call moved. */
	public long move(ShardSession source, ShardSession target, List<byte[]> keys) {
		long moved = 0;
		int size = MAX_BATCH;
		int aborts = 0;
		for (int done = 0; done < keys.size();) {
			Outcome outcome = attempt(source, target, keys.subList(done, Math.min(keys.size(), done + size)));
			done += outcome.handled();
			moved += outcome.moved();
			size = (outcome.handled() > 0) ? Math.min(MAX_BATCH, size * 2) : Math.max(1, size / 2);
			aborts = (outcome.handled() > 0) ? 0 : aborts + 1;
			if (aborts > MAX_TRIES) {
				throw target.client()
					.notSent(new TimeoutException("a key could not be moved to it in " + MAX_TRIES + " tries"));
			}
		}
		return moved;
	}

	/** Aborts every move of these keys that has read them and not yet written them. */
	void touchGuards(ShardSession target, List<byte[]> keys) {
		for (int from = 0; from < keys.size(); from += MAX_BATCH) {
			target.execute(Commands.eval(TOUCH, guards(keys.subList(from, Math.min(keys.size(), from + MAX_BATCH)))));
		}
	}

	/**
	 * Deletes copies that no command finds, without an event that listeners would take
	 * for the key's.
	 */
	public void discard(Wire wire, List<byte[]> keys) {
		wire.call(removal(keys));
	}

	private CommandArguments removal(List<byte[]> keys) {
		return Commands.eval(REMOVE, Stream.concat(Stream.of(this.reserved.scratch(0)), keys.stream()).toList());
	}

	private List<byte[]> guards(List<byte[]> keys) {
		return keys.stream().map(this.reserved::guard).toList();
	}

	private Outcome attempt(ShardSession source, ShardSession target, List<byte[]> keys) {
		List<Parcel> parcels = new ArrayList<>();
		List<@Nullable Object> results;
		int handled;
		try (Lease lease = target.leaseForMove()) {
			@Nullable Object[] opened = lease.execute(
					List.of(Commands.append(Commands.of(Protocol.Command.WATCH, this.reserved.layout()), guards(keys)),
							Commands.of(Protocol.Command.TIME)));
			Replies.orThrow(opened[0]);
			List<@Nullable Object> found = Replies.list(source.execute(Commands.eval(DUMP, keys, MAX_BATCH_BYTES)));
			handled = found.size() / 2;
			for (int i = 0; i < handled; i++) {
				if (found.get(2 * i) instanceof byte[] dump) {
					parcels.add(new Parcel(keys.get(i), dump, Replies.number(found.get(2 * i + 1))));
				}
			}
			long now = parcels.stream().allMatch((parcel) -> parcel.ttl == NO_TTL) ? 0
					: bracket(source, lease, parcels, millis(opened[1]));
			parcels.removeIf((parcel) -> parcel.ttl == GONE);
			if (parcels.isEmpty()) {
				return new Outcome(handled, 0);
			}
			results = restore(lease, parcels, now);
		}
		return results.isEmpty() ? new Outcome(0, 0) : new Outcome(handled, remove(source, target, parcels, results));
	}

	/**
	 * Returns a time on the target's clock that is just after the TTLs were read, reading
	 * them again until it is.
	 */
	private static long bracket(ShardSession source, Lease lease, List<Parcel> parcels, long start) {
		long before = start;
		for (int tries = 0; tries < MAX_TRIES; tries++) {
			long after = millis(lease.execute(List.of(Commands.of(Protocol.Command.TIME)))[0]);
			if (after >= before && after - before < MAX_LATENESS_MILLIS) {
				return after;
			}
			before = after;
			@Nullable Object[] ttls = source
				.execute(parcels.stream().map((parcel) -> Commands.of(Protocol.Command.PTTL, parcel.key)).toList());
			for (int i = 0; i < ttls.length; i++) {
				parcels.get(i).ttl = Replies.number(ttls[i]);
			}
		}
		throw source.client()
			.notSent(new TimeoutException("it never told a key's TTL within " + MAX_LATENESS_MILLIS + " ms"));
	}

	private static long millis(@Nullable Object time) {
		List<@Nullable Object> parts = Replies.list(time);
		return Replies.number(parts.get(0)) * 1000 + Replies.number(parts.get(1)) / 1000 + 1;
	}

	/** Returns each {@code RESTORE}'s own reply, or nothing if the watch aborted them. */
	private static List<@Nullable Object> restore(Lease lease, List<Parcel> parcels, long now) {
		List<CommandArguments> commands = Commands.transaction(parcels.stream()
			.map((parcel) -> Commands.of(Protocol.Command.RESTORE, parcel.key,
					(parcel.ttl == NO_TTL) ? 0 : now + parcel.ttl, parcel.dump, "ABSTTL"))
			.toList());
		try {
			return Replies.list(Replies.ofTransaction(lease.execute(commands)));
		}
		catch (ShardUnavailableException ex) {
			throw explain(ex, Collections.max(parcels, Comparator.comparingInt((parcel) -> parcel.dump.length)));
		}
	}

	/** A server that is sent too much just hangs up. */
	private static ShardUnavailableException explain(ShardUnavailableException failure, Parcel largest) {
		if (largest.dump.length <= LARGE_KEY_BYTES) {
			return failure;
		}
		return new ShardUnavailableException(
				failure.getMessage() + " It was being sent the key " + Replies.printable(largest.key) + " of "
						+ largest.dump.length + " bytes, which must fit its proto-max-bulk-len and the timeout.",
				failure.getShard(), failure.isOutcomeUnknown(), failure);
	}

	private long remove(ShardSession source, ShardSession target, List<Parcel> parcels,
			List<@Nullable Object> results) {
		List<byte[]> arrived = new ArrayList<>();
		JedisDataException failure = null;
		for (int i = 0; i < parcels.size(); i++) {
			if (results.get(i) instanceof JedisDataException error && !Replies.isError(error, "BUSYKEY")) {
				failure = new JedisDataException(
						error.getMessage() + " [Shard " + target.client().node() + " cannot take the key "
								+ Replies.printable(parcels.get(i).key) + ", which stays on '" + source.name() + "'.]");
			}
			else {
				arrived.add(parcels.get(i).key);
			}
		}
		long removed = Replies.number(source.execute(removal(arrived)));
		Replies.orThrow(failure);
		return removed;
	}

	private record Outcome(int handled, long moved) {
	}

	private static final class Parcel {

		private final byte[] key;

		private final byte[] dump;

		private long ttl;

		Parcel(byte[] key, byte[] dump, long ttl) {
			this.key = key;
			this.dump = dump;
			this.ttl = ttl;
		}

	}

}
