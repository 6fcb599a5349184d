package io.github.shardedredis.internal.reshard;

import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;

import io.github.shardedredis.internal.layout.Announcement;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.ledger.Confirmation;
import io.github.shardedredis.internal.ledger.Entry;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.reshard.Obstacle;
import io.github.shardedredis.reshard.ReshardOptions;

/**
 * Leaves an {@link Announcement} of a reshard's first fence on the old owners, and has
 * them make it safe. Unlike at the fence, no caller waits meanwhile.
 */
public record Announcer(ShardTasks tasks, LayoutRecord stable, Check check, ReshardOptions options) {

	private static final Log logger = LogFactory.getLog(Announcer.class);

	/** A server that cannot confirm holds up only the end of a reshard, not its start. */
	private static final Duration PATIENCE = Duration.ofSeconds(10);

	private static final Duration LONGEST_SNAPSHOT = Duration.ofMinutes(10);

	private static final long POLL_MILLIS = 20;

	private static final int MAX_TRIES = 3;

	/**
	 * Runs what raises the fence, and takes the announcements back if that fails.
	 * @param afterWait is run after each wait for the servers, and throws to give up
	 */
	public void announce(Runnable afterWait, Runnable fence) {
		String author = Entry.newId();
		Map<String, Announcement> made = new ConcurrentHashMap<>();
		try {
			// A restart takes a note away, and so does an instance that lacks a shard.
			int tries = 0;
			do {
				this.tasks.forEach(this.stable.live(), (shard) -> announceOn(shard, author, made));
				afterWait.run();
			}
			while (++tries < MAX_TRIES && !areInPlace(made));
			fence.run();
		}
		catch (RuntimeException ex) {
			// A fence that may have been written needs them.
			if (!this.check.hasPassed()) {
				made.forEach((shard, note) -> Failures.tryTo("withdraw the announcement on shard '" + shard + "'",
						() -> this.tasks.run(this.stable, shard,
								(connection) -> note.withdraw(connection, this.tasks.reserved()))));
			}
			throw ex;
		}
	}

	private void announceOn(String shard, String author, Map<String, Announcement> made) {
		this.tasks.run(this.stable, shard, (connection) -> {
			Incarnation server = Incarnation.of(connection);
			Announcement note = new Announcement(server.id(), author,
					this.stable.shardsOnTheWayTo(this.check.target()));
			made.put(shard, note);
			note.write(connection, this.tasks.reserved(), this.stable);
			if (!this.options.overrides(Obstacle.LESS_SAFE)) {
				await(shard, new Confirmation(connection, server, true), connection);
			}
		});
	}

	private boolean areInPlace(Map<String, Announcement> made) {
		return made.entrySet()
			.stream()
			.allMatch((one) -> this.tasks.announcements(this.stable, one.getKey()).contains(one.getValue()));
	}

	private void await(String shard, Confirmation confirmation, Link server) {
		long start = System.nanoTime();
		while (!isOver(confirmation, server)) {
			this.check.requireWanted();
			String obstacle = confirmation.obstacle();
			if (System.nanoTime() - start > ((obstacle != null) ? PATIENCE : LONGEST_SNAPSHOT).toNanos()) {
				logger.warn("The reshard starts although shard '" + shard + "' has not made its data safe: "
						+ Objects.requireNonNullElse(obstacle, "it is still writing to its disk") + ".");
				return;
			}
			if (!Waits.pause(POLL_MILLIS)) {
				throw new CancellationException("This instance stopped. The layout is unchanged.");
			}
		}
	}

	/** A server becomes another incarnation when it gets its first replica. */
	private static boolean isOver(Confirmation confirmation, Link server) {
		try {
			return confirmation.isDone(server);
		}
		catch (StaleRouteException ex) {
			return true;
		}
	}

}
