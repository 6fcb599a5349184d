package io.github.shardedredis.internal.transfer;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisException;

import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.ledger.Marks;
import io.github.shardedredis.internal.session.Lease;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Moves keys from their old owner to their new one, while other instances do the same and
 * any of them may pause or die. {@code docs/internals/architecture.md} says why each step
 * is there.
 */
public final class KeyMover {

	/** {@code WATCH} takes time that grows with the square of this. */
	private static final int MAX_BATCH = 128;

	private static final int MAX_TRIES = 50;

	/** Bounds the receipts for missing keys, while a server does not confirm. */
	private static final int MAX_RECEIPTS = 200_000;

	/** Returns the places of the keys that it refuses. The receipt names the others. */
	private static final String RESTORE = """
			local words, refused = {ARGV[2]}, {}
			for i, key in ipairs(KEYS) do
				local reply = redis.pcall('RESTORE', key, ARGV[3 * i], ARGV[3 * i + 1], 'ABSTTL')
				if reply.err and not string.find(reply.err, 'BUSYKEY') then
					refused[#refused + 1] = i - 1
				else
					words[#words + 1] = ARGV[3 * i + 2]
				end
			end
			if words[2] then receipt(ARGV[1], table.concat(words, ' ')) end
			return refused""";

	/** Until a source has confirmed, it can step back to before it deleted a key. */
	private static final String NOTE_MISSING = """
			if tonumber(redis.call('HMGET', ledger, ARGV[1])[1] or 0) < tonumber(ARGV[2])
					and redis.call('HLEN', ledger) < tonumber(ARGV[3]) then
				receipt(ARGV[4], ARGV[5])
			end""";

	private final ReservedKeys reserved;

	private final Ledger ledger;

	private final long epoch;

	private final Map<String, Incarnation> servers;

	private final ValueCopier copier;

	private final SharedMoves singles;

	private final Map<String, Set<ByteBuffer>> renamedAway = new ConcurrentHashMap<>();

	private volatile boolean confirmed;

	/**
	 * Creates a mover for one epoch.
	 * @param servers the incarnations to which the sessions that it is given are confined
	 */
	public KeyMover(ReservedKeys reserved, Ledger ledger, long epoch, Map<String, Incarnation> servers,
			Executor workers) {
		this.singles = new SharedMoves(workers);
		this.reserved = reserved;
		this.ledger = ledger;
		this.epoch = epoch;
		this.servers = servers;
		this.copier = new ValueCopier(reserved);
	}

	private Passage passage(ShardSession source, ShardSession target) {
		return new Passage(this.ledger, this.epoch, this.servers, source, target);
	}

	/**
	 * Moves keys in batches. Throws if a shard fails, but not for a fault of one key.
	 * @param separately is given each key that has to move by itself
	 * @return how many keys the batches moved
	 */
	public long move(ShardSession source, ShardSession target, List<byte[]> keys, Consumer<SingleMove> separately) {
		Passage passage = passage(source, target);
		long moved = 0;
		int size = MAX_BATCH;
		int aborts = 0;
		for (int done = 0; done < keys.size();) {
			Batch batch = attempt(passage, keys.subList(done, Math.min(keys.size(), done + size)));
			batch.left()
				.forEach((dump) -> separately
					.accept(new SingleMove(this.singles, this.copier, this.reserved, passage, dump)));
			done += batch.handled();
			moved += batch.moved();
			size = (batch.handled() > 0) ? Math.min(MAX_BATCH, batch.handled() * 2) : Math.max(1, size / 2);
			aborts = (batch.handled() > 0) ? 0 : aborts + 1;
			if (aborts > MAX_TRIES) {
				throw target.client()
					.notSent(new TimeoutException("a key could not be moved to it in " + MAX_TRIES + " tries"));
			}
		}
		return moved;
	}

	/**
	 * Makes keys that are gone from their source safe to use on the target. It aborts
	 * every move that has read them and not yet written them.
	 * @param source the shard for which missing keys get a receipt, if any
	 */
	public void takeOver(@Nullable ShardSession source, ShardSession target, List<byte[]> keys) {
		for (int from = 0; from < keys.size(); from += MAX_BATCH) {
			List<byte[]> batch = keys.subList(from, Math.min(keys.size(), from + MAX_BATCH));
			if (source == null) {
				target.call(this.ledger.touching(guards(batch), ""));
				continue;
			}
			Set<ByteBuffer> renamed = renamedAway(source);
			batch.stream()
				.collect(Collectors.groupingBy((key) -> renamed.contains(ByteBuffer.wrap(key))))
				.forEach((wasRenamed, part) -> {
					Entry plain = passage(source, target).receipt(part);
					Entry receipt = wasRenamed ? plain.claiming() : plain;
					target.call(this.ledger.touching(guards(part), NOTE_MISSING, Marks.CONFIRMED,
							Marks.firstRoundOf(this.epoch), MAX_RECEIPTS, receipt.id(), receipt.text()));
				});
		}
	}

	/**
	 * Whether no server can step back to before the fence any more, by this one's word.
	 */
	public boolean hasConfirmed(ShardSession server) {
		if (!this.confirmed && new Marks(this.ledger).isConfirmedIn(server, this.epoch)) {
			this.confirmed = true;
		}
		return this.confirmed;
	}

	/**
	 * Returns the names whose values a {@code RENAME} keeps parked. If the source steps
	 * back, such a value may be nowhere else. No moving key joins them after the fence.
	 */
	private Set<ByteBuffer> renamedAway(ShardSession source) {
		Set<ByteBuffer> known = this.renamedAway.get(source.name());
		if (known != null) {
			return known;
		}
		Set<ByteBuffer> names = new HashSet<>();
		Ledger.ofRenames(this.reserved)
			.readParked(source,
					(target, entries) -> entries.forEach((entry) -> names.add(ByteBuffer.wrap(entry.keys().get(0)))));
		this.renamedAway.put(source.name(), names);
		return names;
	}

	/**
	 * Deletes a key that has yet to move, without a copy. Returns false if it has arrived
	 * or is missing, and may now be deleted on the target like any other.
	 */
	public boolean deleteInPlace(ShardSession source, ShardSession target, byte[] key) {
		Passage passage = passage(source, target);
		try (Lease lease = target.leaseForMove()) {
			@Nullable Object[] opened = lease
				.execute(List.of(Commands.of(Protocol.Command.WATCH, key), Commands.of(Protocol.Command.EXISTS, key)));
			Replies.orThrow(opened[0]);
			if (Replies.number(opened[1]) > 0) {
				passage.park(passage.acknowledge(lease, List.of(key)).id(), List.of(key));
			}
			else if (Replies.number(source.call(Commands.of(Protocol.Command.UNLINK, key))) > 0) {
				confirmDeletion(passage, lease, key);
				return true;
			}
		}
		takeOver(source, target, List.of(key));
		return false;
	}

	/**
	 * What has reached the target meanwhile may be a late copy, which should go, or a new
	 * value, which must stay. The two cannot be told apart, so the outcome is then
	 * unknown. The transaction is empty, so that a full server runs it.
	 */
	private void confirmDeletion(Passage passage, Lease lease, byte[] key) {
		RuntimeException failure = null;
		try {
			passage.acknowledge(lease, List.of(key));
			if (Replies.ofTransaction(lease.execute(List.of(this.ledger.touching(guards(List.of(key)), ""),
					Commands.of(Protocol.Command.MULTI), Commands.of(Protocol.Command.EXEC)))) != null) {
				return;
			}
		}
		catch (DataAccessException | JedisException ex) {
			failure = ex;
		}
		throw new ShardUnavailableException("The key '" + Replies.printable(key)
				+ "' was deleted on its old owner, but may have reached its new one meanwhile. The outcome is unknown.",
				lease.shard(), true, failure);
	}

	private List<byte[]> guards(List<byte[]> keys) {
		return keys.stream().map(this.reserved::guard).toList();
	}

	private Batch attempt(Passage passage, List<byte[]> keys) {
		List<Dump> left = new ArrayList<>();
		List<Dump> small = new ArrayList<>();
		List<Dump> sent = new ArrayList<>();
		Entry receipt = passage.receipt(List.of());
		List<Dump> dumps;
		try (Lease lease = passage.target().leaseForMove()) {
			lease.call(Commands.append(Commands.of(Protocol.Command.WATCH, this.reserved.layout()), guards(keys)));
			long askedAt = System.nanoTime();
			dumps = this.copier.dump(passage.source(), keys);
			dumps.stream()
				.filter((dump) -> dump.ttl() != Deadlines.GONE)
				.forEach((dump) -> (dump.isPortable() ? small : left).add(dump));
			long[] deadlines = Deadlines.read(lease, askedAt, small.stream().mapToLong(Dump::ttl).toArray(),
					() -> Deadlines.ttls(passage.source(), names(small)));
			List<Object> arguments = new ArrayList<>(List.of(receipt.id(), receipt.text()));
			for (int i = 0; i < deadlines.length; i++) {
				Dump dump = small.get(i);
				if (deadlines[i] != Deadlines.GONE) {
					sent.add(dump);
					Collections.addAll(arguments, Math.max(0, deadlines[i]), Objects.requireNonNull(dump.payload()),
							Entry.word(dump.key()));
				}
			}
			if (!sent.isEmpty()) {
				List<@Nullable Object> results = Replies.list(Replies.ofTransaction(lease
					.execute(Commands.transaction(List.of(this.ledger.script(RESTORE, names(sent), arguments))))));
				if (results.isEmpty()) {
					return new Batch(0, 0, List.of());
				}
				Replies.list(results.get(0)).forEach((place) -> left.add(sent.get((int) Replies.number(place))));
				sent.removeAll(left);
			}
		}
		return new Batch(dumps.size(), sent.isEmpty() ? 0 : passage.park(receipt.id(), names(sent)), left);
	}

	private static List<byte[]> names(List<Dump> dumps) {
		return dumps.stream().map(Dump::key).toList();
	}

	private record Batch(int handled, long moved, List<Dump> left) {
	}

}
