package io.github.shardedredis.connection;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.shard.internal.PendingReplies;
import io.github.shardedredis.shard.internal.ShardSession;

/**
 * Writes to every shard before it reads from any, so that they all work at once on the
 * caller's one thread.
 */
final class Scatter {

	private Scatter() {
	}

	/** Returns the replies in the order given, with an exception for each that failed. */
	static @Nullable Object[] send(List<Plan.Send> sends) {
		IdentityHashMap<ShardSession, Lane> bySession = new IdentityHashMap<>(8);
		Lane[] laneOf = new Lane[sends.size()];
		for (int i = 0; i < laneOf.length; i++) {
			laneOf[i] = bySession.computeIfAbsent(sends.get(i).session(), Lane::new);
			laneOf[i].commands.add(sends.get(i).command());
		}
		List<Lane> lanes = new ArrayList<>(bySession.values());
		// One order for all callers, so that small pools cannot deadlock.
		lanes.sort(Comparator.comparing((lane) -> lane.session.name()));
		try {
			lanes.forEach(Lane::send);
		}
		finally {
			lanes.forEach(Lane::await);
		}
		@Nullable Object[] replies = new Object[laneOf.length];
		for (int i = 0; i < replies.length; i++) {
			replies[i] = laneOf[i].nextReply();
		}
		return replies;
	}

	private static final class Lane {

		private final ShardSession session;

		private final List<CommandArguments> commands = new ArrayList<>();

		private @Nullable PendingReplies pending;

		private @Nullable RuntimeException failure;

		private @Nullable Object @Nullable [] replies;

		private int next;

		Lane(ShardSession session) {
			this.session = session;
		}

		void send() {
			try {
				this.pending = this.session.send(this.commands);
			}
			catch (RuntimeException ex) {
				this.failure = ex;
			}
		}

		void await() {
			try {
				this.replies = (this.pending != null) ? this.pending.await() : null;
			}
			catch (RuntimeException ex) {
				this.failure = ex;
			}
		}

		@Nullable Object nextReply() {
			return (this.replies != null) ? this.replies[this.next++] : this.failure;
		}

	}

}
