package io.github.shardedredis.internal.preflight;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.reshard.Auditor;
import io.github.shardedredis.internal.reshard.ShardTasks;
import io.github.shardedredis.internal.transfer.StreamIdempotence;
import io.github.shardedredis.internal.transfer.TypedCopy;
import io.github.shardedredis.internal.transfer.ValueCopier;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;

/**
 * Finds the keys that would stall a reshard, because they can travel neither as a dump
 * nor by their type. It is told of every shard first, and then of the keys.
 */
final class UnmovableKeys {

	/** How Redis and Valkey count, in INFO, the hashes with fields that expire. */
	private static final Pattern EXPIRING_FIELDS = Pattern.compile("(subexpiry|keys_with_volatile_items)=[1-9]");

	private static final String TRY_RESTORE = """
			redis.call('DEL', KEYS[1])
			redis.call('RESTORE', KEYS[1], 0, ARGV[1], 'ABSTTL')
			redis.call('DEL', KEYS[1])""";

	private final ShardTasks tasks;

	private final LayoutRecord record;

	private final byte[] scratch;

	private final Map<String, Target> targets = new ConcurrentHashMap<>();

	/** What each shard that has been asked says against a copy by type. */
	private final Map<String, Optional<String>> refusals = new ConcurrentHashMap<>();

	private final Map<String, List<String>> examplesByReason = new TreeMap<>();

	UnmovableKeys(ShardTasks tasks, LayoutRecord record) {
		this.tasks = tasks;
		this.record = record;
		this.scratch = tasks.reserved().scratch(0);
	}

	/** Learns what a shard can take, given a dump from each source. */
	void meet(String name, ServerConnection connection, Map<String, byte[]> sampleDumps) {
		Set<String> foreign = new HashSet<>();
		sampleDumps.forEach((source, dump) -> {
			if (connection.ask(Commands.eval(TRY_RESTORE, List.of(this.scratch), dump)) instanceof JedisDataException) {
				foreign.add(source);
			}
		});
		String limit = connection.setting("proto-max-bulk-len");
		this.targets.put(name,
				new Target(foreign, (limit != null) ? Long.parseLong(limit) : Long.MAX_VALUE,
						foreign.isEmpty() || !Replies.isRefusal(
								connection.ask(Commands.of(Protocol.Command.HPTTL, this.scratch, "FIELDS", 1, ""))),
						!Replies.isRefusal(connection
							.ask(Commands.of(() -> SafeEncoder.encode("XCFGSET"), this.scratch, "IDMP-MAXSIZE", 1)))));
	}

	/**
	 * Looks at keys that would go from one shard, which the connection leads to, to
	 * another.
	 */
	void check(ServerConnection connection, String from, String to, List<byte[]> keys, long[] sizes) {
		Target target = this.targets.get(to);
		if (target == null) {
			return;
		}
		boolean foreign = target.foreign().contains(from);
		long dumpable = foreign ? -1 : Math.min(ValueCopier.MAX_DUMP_BYTES, target.maxString());
		int[] suspects = IntStream.range(0, sizes.length).filter((i) -> sizes[i] > dumpable).toArray();
		if (suspects.length == 0) {
			return;
		}
		String why = foreign ? "shard '" + to + "' cannot restore what '" + from + "' dumps"
				: "they are over the " + dumpable + " bytes of a dump";
		Optional<String> refusal = Stream.of(from, to)
			.flatMap((name) -> this.refusals.computeIfAbsent(name, this::askForRefusal).stream())
			.findFirst();
		if (refusal.isPresent()) {
			Arrays.stream(suspects)
				.forEach((i) -> note(keys.get(i),
						why + ", and a copy by type is refused: " + refusal.get() + ". Grant the command"));
			return;
		}
		boolean fieldsAtRisk = !target.expiresFields() && EXPIRING_FIELDS
			.matcher(Replies.text(connection.call(Commands.of(Protocol.Command.INFO, "keyspace"))))
			.find();
		@Nullable Object[] types = connection.askEach(Protocol.Command.TYPE,
				Arrays.stream(suspects).mapToObj(keys::get).toList());
		for (int i = 0; i < suspects.length; i++) {
			byte[] key = keys.get(suspects[i]);
			String type = Replies.text(types[i]);
			if (!TypedCopy.TYPES.contains(type) && !"none".equals(type)) {
				note(key, why + ", and the type " + type + " can only be dumped. Delete them, or "
						+ (foreign ? "use a server of the same version" : "split them"));
			}
			else if ("hash".equals(type) && fieldsAtRisk && TypedCopy.hasExpiringFields(connection, key)) {
				note(key, "they have fields that expire, which shard '" + to
						+ "' does not support. Remove those TTLs, or use a server that has HEXPIRE");
			}
			else if ("stream".equals(type)) {
				lossOfStream(connection, key, target).ifPresent((loss) -> note(key, why + ", and " + loss));
			}
			else if ("string".equals(type) && sizes[suspects[i]] > target.maxString() && Replies.bytes(connection.call(
					Commands.of(Protocol.Command.GETRANGE, key, target.maxString(), target.maxString()))).length > 0) {
				note(key, "they are longer than the proto-max-bulk-len of shard '" + to + "'. Raise it");
			}
		}
	}

	private static Optional<String> lossOfStream(ServerConnection connection, byte[] key, Target target) {
		Object info = connection.ask(Commands.of(Protocol.Command.XINFO, "STREAM", key));
		// The application may have deleted it since.
		return Replies.isError(info, "ERR no such key") ? Optional.empty()
				: StreamIdempotence.of(Replies.orThrow(info)).lossOn(target.configuresStreams());
	}

	private Optional<String> askForRefusal(String shard) {
		return this.tasks.call(this.record, shard, (connection) -> TypedCopy.refusal(connection, this.scratch))
			.map((refusal) -> refusal + " on '" + shard + "'");
	}

	private synchronized void note(byte[] key, String reason) {
		List<String> examples = this.examplesByReason.computeIfAbsent(reason, (absent) -> new ArrayList<>());
		if (examples.size() < Auditor.MAX_EXAMPLES) {
			examples.add(Replies.printable(key));
		}
	}

	synchronized List<String> obstacles() {
		return this.examplesByReason.entrySet()
			.stream()
			.map((entry) -> "Keys such as " + entry.getValue() + " cannot move: " + entry.getKey() + ".")
			.toList();
	}

	/**
	 * What a shard can take.
	 *
	 * @param foreign the shards whose dumps it refuses
	 * @param maxString the length of the longest string
	 * @param expiresFields whether hashes keep the TTLs of their fields
	 * @param configuresStreams whether it has {@code XCFGSET}
	 */
	private record Target(Set<String> foreign, long maxString, boolean expiresFields, boolean configuresStreams) {
	}

}
