package io.github.shardedredis.internal.execution;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.cache.Miss;
import io.github.shardedredis.internal.dispatch.Scatter;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.migration.Intent;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.read.ReadPlanner;
import io.github.shardedredis.internal.read.ReadStep;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Sends commands during a reshard, when some of their keys may be unable to move. Only
 * the commands on such a key fail, and a read or a deletion is done where the key is.
 */
final class StuckKeys {

	private final ActiveLayout active;

	private final MovingKeys moving;

	private final ReadPlanner reads;

	/** A deletion is replaced by one of the keys that it has left. */
	private final List<Plan.Send> sends;

	/** How many keys each command has deleted on their old owners. */
	private final long[] deleted;

	StuckKeys(ActiveLayout active, MovingKeys moving, ReadPlanner reads, List<Plan.Send> sends) {
		this.reads = reads;
		this.active = active;
		this.moving = moving;
		this.sends = sends;
		this.deleted = new long[sends.size()];
	}

	/** Returns the replies, with an exception for each that failed. */
	@Nullable Object[] send() {
		Map<ByteBuffer, Intent> intents = intents();
		Map<ByteBuffer, RuntimeException> stuck = this.moving.tryPull(this.active,
				intents.keySet().stream().map(ByteBuffer::array).toList(),
				(key) -> intents.getOrDefault(ByteBuffer.wrap(key), Intent.WRITE));
		if (stuck.isEmpty()) {
			return Scatter.send(this.active, this.sends);
		}
		Map<ByteBuffer, RuntimeException> left = new HashMap<>(stuck);
		@Nullable Object[] replies = new Object[this.sends.size()];
		for (int i = 0; i < replies.length; i++) {
			Plan.Send send = this.sends.get(i);
			replies[i] = (Intent.deletes(send.command())
					&& send.movingKeys().stream().allMatch(this.active.layout()::mayMove))
							? deleteInPlace(i, left)
							: send.movingKeys()
								.stream()
								.map(ByteBuffer::wrap)
								.map(left::get)
								.filter(Objects::nonNull)
								.findFirst()
								.orElse(null);
		}
		int[] open = IntStream.range(0, replies.length).filter((i) -> replies[i] == null).toArray();
		for (int i = 0; i < replies.length; i++) {
			if (replies[i] instanceof RuntimeException failure) {
				replies[i] = readOrFail(this.sends.get(i), failure);
			}
		}
		@Nullable Object[] sent = Scatter.send(this.active, Arrays.stream(open).mapToObj(this.sends::get).toList());
		for (int i = 0; i < open.length; i++) {
			replies[open[i]] = sent[i];
		}
		return replies;
	}

	private @Nullable Object readOrFail(Plan.Send send, RuntimeException failure) {
		Object reply = ReadStep.follow(this.reads.begin(this.active, send, ReadPlanner.Sources.PRIMARIES));
		if (reply == Miss.INSTANCE) {
			CommandObserver.refused(this.active, send.command());
			return failure;
		}
		return reply;
	}

	private Map<ByteBuffer, Intent> intents() {
		Map<ByteBuffer, Intent> intents = new LinkedHashMap<>();
		this.sends.forEach((send) -> Intent.addTo(intents, send.command(), send.movingKeys()));
		return intents;
	}

	/**
	 * Returns the reply, or null if keys are left to send. No earlier command on a stuck
	 * key is sent, so the order holds.
	 */
	private @Nullable Object deleteInPlace(int index, Map<ByteBuffer, RuntimeException> stuck) {
		Plan.Send send = this.sends.get(index);
		List<byte[]> rest = new ArrayList<>(Commands.arguments(send.command()));
		try {
			for (byte[] key : send.movingKeys()) {
				if (stuck.containsKey(ByteBuffer.wrap(key)) && this.active.mover()
					.deleteInPlace(this.active.session(this.active.layout().previousOwner(key)), this.active.owner(key),
							key)) {
					this.deleted[index]++;
					rest.removeIf((other) -> Arrays.equals(other, key));
				}
				stuck.remove(ByteBuffer.wrap(key));
			}
			return rest.isEmpty() ? (Object) 0L : null;
		}
		catch (RuntimeException ex) {
			return ex;
		}
		finally {
			this.sends.set(index,
					new Plan.Send(send.shard(), Commands.append(Commands.of(send.command().getCommand()), rest)));
		}
	}

	/** Adds what was deleted in place to the final replies. */
	void count(@Nullable Object[] replies) {
		for (int i = 0; i < replies.length; i++) {
			if (this.deleted[i] > 0) {
				replies[i] = (replies[i] instanceof RuntimeException failure)
						? new ShardUnavailableException(
								"Some of the keys were deleted. For the others: " + failure.getMessage(),
								this.sends.get(i).shard(), true, failure)
						: (Object) (Replies.number(replies[i]) + this.deleted[i]);
			}
		}
	}

}
