package io.github.shardedredis.internal.crossshard;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.ConcurrencyFailureException;
import org.springframework.data.redis.util.ByteUtils;
import org.springframework.util.LinkedMultiValueMap;
import org.springframework.util.MultiValueMap;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.dispatch.Scatter;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.ledger.Outcome;
import io.github.shardedredis.internal.routing.KeyShapes;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.session.Lease;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.transfer.Dump;
import io.github.shardedredis.internal.transfer.ValueCopier;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Copies of a storing command's inputs, on its destination's shard. Inputs with one hash
 * tag are read at one moment. If they are too large to dump together, they are first
 * copied on their own shard, where nobody changes the copies while they are carried.
 * Every copy expires.
 */
final class ScratchCopies {

	/** All copying must be done in this time. */
	private static final Duration TTL = Duration.ofMinutes(2);

	/** What one step brings to the heap, and from how many shards and tags. */
	private static final int STEP_BYTES = 1 << 20;

	private static final int STEP_SHARDS = 4;

	private static final int STEP_TAGS = 1000;

	/** A collection takes about so many times its dump in a server's memory. */
	private static final int MEMORY_PER_DUMP = 3;

	private final ActiveLayout active;

	private final ReservedKeys reserved;

	private final ShardSession home;

	private final String command;

	/** The scratch name of each input. */
	private final Map<ByteBuffer, byte[]> names = new LinkedHashMap<>();

	/** The scratch keys that may exist, by shard. */
	private final MultiValueMap<ShardSession, byte[]> made = new LinkedMultiValueMap<>();

	ScratchCopies(ActiveLayout active, ReservedKeys reserved, ShardSession home, String command) {
		this.active = active;
		this.reserved = reserved;
		this.home = home;
		this.command = command;
	}

	/** Makes a key an input, unless it is one already. */
	byte[] nameOf(byte[] input) {
		return this.names.computeIfAbsent(ByteBuffer.wrap(input), (absent) -> this.reserved.staging());
	}

	/**
	 * Returns the names of the copies. A missing input has none, and is as missing there.
	 */
	List<byte[]> make() {
		Map<ShardSession, Deque<Group>> waiting = this.names.keySet()
			.stream()
			.map(ByteUtils::getBytes)
			.collect(Collectors.groupingBy(this::tagOf))
			.values()
			.stream()
			.map((inputs) -> new Group(this.active.owner(inputs.get(0)), inputs))
			.collect(Collectors.groupingBy(Group::shard, Collectors.toCollection(ArrayDeque::new)));
		while (!waiting.isEmpty()) {
			copySmall(waiting.values().stream().limit(STEP_SHARDS).toList()).forEach(this::carry);
			waiting.values().removeIf(Deque::isEmpty);
		}
		return atHome();
	}

	private ByteBuffer tagOf(byte[] key) {
		return ByteBuffer.wrap(KeyShapes.hashedPart(this.active.layout().ring(), key));
	}

	private List<byte[]> atHome() {
		return this.made.computeIfAbsent(this.home, (absent) -> new ArrayList<>());
	}

	/**
	 * Takes the next groups off some shards' queues, and returns those that must go
	 * another way. The lease comes first, so that its pool bounds how many callers hold
	 * dumps.
	 */
	private Set<Group> copySmall(List<Deque<Group>> queues) {
		try (Lease lease = this.home.leaseForMove()) {
			long bytes = STEP_BYTES / queues.size();
			@Nullable Object[] replies = Scatter.send(this.active,
					queues.stream()
						.map((queue) -> new Plan.Send(queue.element().shard().name(),
								Dump.command(nextInputs(queue), bytes, MEMORY_PER_DUMP * bytes)))
						.toList());
			Set<Group> left = new HashSet<>();
			Map<Dump, Group> dumps = new LinkedHashMap<>();
			for (int i = 0; i < replies.length; i++) {
				Deque<Group> queue = queues.get(i);
				if (!takeWhole(queue, Dump.parse(nextInputs(queue), replies[i]), dumps)) {
					left.add(queue.remove());
				}
			}
			dumps.keySet().forEach((dump) -> atHome().add(nameOf(dump.key())));
			Dump.restore(lease, List.copyOf(dumps.keySet()),
					(dump) -> dump.restoring(nameOf(dump.key()), TTL.toMillis()))
				.forEach((dump) -> left.add(Objects.requireNonNull(dumps.get(dump))));
			return left;
		}
	}

	private static List<byte[]> nextInputs(Deque<Group> queue) {
		return queue.stream().limit(STEP_TAGS).flatMap((group) -> group.inputs().stream()).toList();
	}

	/** Takes the groups that a reply has whole, and returns whether it has any. */
	private static boolean takeWhole(Deque<Group> queue, List<Dump> reply, Map<Dump, Group> taken) {
		int at = 0;
		while (!queue.isEmpty() && at + queue.element().inputs().size() <= reply.size()) {
			Group group = queue.remove();
			reply.subList(at, at + group.inputs().size())
				.stream()
				.filter((dump) -> !dump.isMissing())
				.forEach((dump) -> taken.put(dump, group));
			at += group.inputs().size();
		}
		return at > 0;
	}

	/** Copies a group that is large, or of which a dump has been refused. */
	private void carry(Group group) {
		if (group.inputs().size() == 1 || !carryInTurn(group)) {
			carryAtOnce(group);
		}
	}

	/**
	 * Spares the source a long step, and the room for all copies. Returns false if an
	 * input has changed meanwhile.
	 */
	private boolean carryInTurn(Group group) {
		try (Lease watch = group.shard().lease()) {
			watch.call(Commands.onKeys(Protocol.Command.WATCH, group.inputs()));
			group.inputs().forEach((input) -> carryAtOnce(new Group(group.shard(), List.of(input))));
			return watch.endWatch();
		}
	}

	/** Replaces any copies that the group has so far. */
	private void carryAtOnce(Group group) {
		List<byte[]> scratch = group.inputs().stream().map(this::nameOf).toList();
		// Each name is one array, so identity will do.
		if (atHome().removeAll(Set.copyOf(scratch))) {
			this.home.call(Commands.onKeys(Protocol.Command.UNLINK, scratch));
		}
		this.made.put(group.shard(), scratch);
		List<byte[]> found = snapshot(group, scratch);
		atHome().addAll(found);
		List<Outcome> outcomes = new ValueCopier(this.reserved).copyAll(group.shard(), found, this.home, true,
				(key, failure) -> Replies.orThrow(failure));
		if (outcomes.stream().anyMatch((outcome) -> outcome != Outcome.PUBLISHED)) {
			throw lost();
		}
		group.shard().call(Commands.onKeys(Protocol.Command.UNLINK, scratch));
		this.made.remove(group.shard());
	}

	/**
	 * Copies a group on its own shard, and returns the names of the inputs that exist.
	 */
	private static List<byte[]> snapshot(Group group, List<byte[]> scratch) {
		List<CommandArguments> steps = new ArrayList<>();
		for (int i = 0; i < scratch.size(); i++) {
			steps.add(Commands.of(Protocol.Command.COPY, group.inputs().get(i), scratch.get(i)));
			steps.add(Commands.of(Protocol.Command.PEXPIRE, scratch.get(i), TTL.toMillis()));
		}
		List<@Nullable Object> replies = Replies
			.list(Replies.ofTransaction(group.shard().execute(Commands.transaction(steps))));
		return IntStream.range(0, scratch.size())
			.filter((i) -> Replies.number(replies.get(2 * i)) == 1)
			.mapToObj(scratch::get)
			.toList();
	}

	ConcurrencyFailureException lost() {
		return new ConcurrencyFailureException(
				this.command + " changed nothing, because the copy of an input was evicted, or took over "
						+ TTL.toMinutes() + " minutes. Raise maxmemory, or give the keys the same hash tag.");
	}

	/** Notes that the command has deleted the copies. */
	void used() {
		this.made.remove(this.home);
	}

	/** The layout may have changed, and must not make the command run again. */
	void removeLeftovers(Supplier<ActiveLayout> current) {
		this.made.values().removeIf(List::isEmpty);
		this.made.forEach((shard, keys) -> {
			try {
				current.get().session(shard.name()).call(Commands.onKeys(Protocol.Command.UNLINK, keys));
			}
			catch (RuntimeException ex) {
				LogFactory.getLog(ScratchCopies.class).debug("Leaving scratch keys to expire", ex);
			}
		});
	}

	/** Inputs that have one hash tag. */
	private record Group(ShardSession shard, List<byte[]> inputs) {
	}

}
