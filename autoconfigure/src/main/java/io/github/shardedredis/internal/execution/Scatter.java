package io.github.shardedredis.internal.execution;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.replica.ReplicaRead;
import io.github.shardedredis.internal.replica.ReplicaReads;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.shard.QueuedCommands;
import io.github.shardedredis.internal.shard.ShardSession;

/**
 * Writes to every shard before it reads from any, so that they all work at once on the
 * caller's one thread.
 */
final class Scatter {

	private Scatter() {
	}

	/** Returns the replies in the order given, with an exception for each that failed. */
	static @Nullable Object[] send(ActiveLayout active, List<Plan.Send> sends) {
		Map<String, Lane> byShard = new HashMap<>();
		Function<String, Lane> newLane = (shard) -> new Lane(active.session(shard));
		Lane[] laneOf = new Lane[sends.size()];
		for (int i = 0; i < laneOf.length; i++) {
			laneOf[i] = byShard.computeIfAbsent(sends.get(i).shard(), newLane);
			laneOf[i].commands.add(sends.get(i).command());
		}
		return exchange(byShard.values(), laneOf);
	}

	/** Replicas may be given only if all the commands are reads. */
	static @Nullable Object[] send(ActiveLayout active, List<Plan.Send> sends, @Nullable ReplicaReads replicas) {
		return (replicas != null) ? read(active, sends, replicas) : send(active, sends);
	}

	/** Reads that a replica fails are repeated on the primary. */
	private static @Nullable Object[] read(ActiveLayout active, List<Plan.Send> sends, ReplicaReads replicas) {
		Map<String, ReplicaRead> byShard = new HashMap<>();
		Map<ShardSession, Lane> lanes = new HashMap<>();
		Lane[] laneOf = new Lane[sends.size()];
		for (int i = 0; i < laneOf.length; i++) {
			Plan.Send send = sends.get(i);
			ReplicaRead read = byShard.computeIfAbsent(send.shard(), (shard) -> replicas.begin(active, shard));
			if (read != null && !read.mayAnswer(replicas.keysOf(send.command()))) {
				read = null;
			}
			laneOf[i] = lanes.computeIfAbsent((read != null) ? read.session() : active.session(send.shard()),
					Lane::new);
			laneOf[i].read = read;
			laneOf[i].commands.add(send.command());
		}
		lanes.values().forEach(Lane::addCheck);
		@Nullable Object[] replies = exchange(lanes.values(), laneOf);
		int[] failed = IntStream.range(0, replies.length).filter((i) -> !laneOf[i].accepts(replies[i])).toArray();
		@Nullable Object[] repeated = send(active, Arrays.stream(failed).mapToObj(sends::get).toList());
		for (int i = 0; i < failed.length; i++) {
			replies[failed[i]] = repeated[i];
		}
		return replies;
	}

	private static @Nullable Object[] exchange(Collection<Lane> unordered, Lane[] laneOf) {
		List<Lane> lanes = new ArrayList<>(unordered);
		// One order for all callers, so that small pools cannot deadlock.
		lanes.sort(Comparator.comparing((lane) -> lane.session.name()));
		try {
			lanes.forEach(Lane::enqueue);
			QueuedCommands.gather();
		}
		finally {
			lanes.forEach(Lane::flush);
			lanes.forEach(Lane::await);
		}
		@Nullable Object[] replies = new Object[laneOf.length];
		for (int i = 0; i < replies.length; i++) {
			replies[i] = laneOf[i].replies.next();
		}
		return replies;
	}

	private static final class Lane {

		private final ShardSession session;

		private final List<CommandArguments> commands = new ArrayList<>();

		private @Nullable QueuedCommands pending;

		private Iterator<@Nullable Object> replies = Collections.emptyIterator();

		/** Set if the session is a replica's. */
		private @Nullable ReplicaRead read;

		private @Nullable Object lastReply;

		Lane(ShardSession session) {
			this.session = session;
		}

		void addCheck() {
			CommandArguments check = (this.read != null) ? this.read.check() : null;
			if (check != null) {
				this.commands.add(check);
			}
		}

		boolean accepts(@Nullable Object reply) {
			return this.read == null || this.read.accepts(reply, this.lastReply);
		}

		void enqueue() {
			try {
				this.pending = this.session.enqueue(this.commands);
			}
			catch (RuntimeException ex) {
				this.replies = Stream.<@Nullable Object>generate(() -> ex).iterator();
			}
		}

		void flush() {
			if (this.pending != null) {
				this.pending.flush();
			}
		}

		void await() {
			try {
				if (this.pending != null) {
					@Nullable Object[] all = this.pending.await();
					this.replies = Arrays.asList(all).iterator();
					this.lastReply = all[all.length - 1];
				}
			}
			catch (RuntimeException ex) {
				this.replies = Stream.<@Nullable Object>generate(() -> ex).iterator();
			}
		}

	}

}
