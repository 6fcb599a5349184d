package io.github.shardedredis.shard.internal;

import java.util.List;
import java.util.concurrent.TimeUnit;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.RedisSystemException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;

/**
 * Waits for the reply to one blocking command.
 * <p>
 * To stop waiting, it has the server release the command with {@code CLIENT UNBLOCK}.
 * Closing the socket could lose an element that the server has just popped.
 */
final class BlockingCall {

	private static final long LOOK_UP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

	private final ShardSession session;

	private final CommandArguments command;

	private final long blockNanos;

	BlockingCall(ShardSession session, CommandArguments command, long millis) {
		this.session = session;
		this.command = command;
		this.blockNanos = (millis > 0) ? Math.min(TimeUnit.MILLISECONDS.toNanos(millis), Long.MAX_VALUE / 2)
				: Long.MAX_VALUE / 2;
	}

	@Nullable Object[] run() {
		Wire wire = this.session.blockingPool().borrow();
		try {
			return runOn(wire);
		}
		finally {
			this.session.blockingPool().giveBack(wire);
		}
	}

	private @Nullable Object[] runOn(Wire wire) {
		PendingReplies pending = this.session.sendOn(wire, List.of(this.command));
		boolean released;
		try {
			released = awaitOrRelease(wire);
		}
		catch (JedisException ex) {
			// Not held against the shard: its probes tell whether it answers.
			wire.close();
			throw this.session.client().outcomeUnknown(ex);
		}
		@Nullable Object[] replies = pending.await();
		if (released && replies[0] == null) {
			throw Thread.currentThread().isInterrupted() ? new RedisSystemException(
					"Interrupted while waiting on shard " + this.session.client().node() + ". Nothing was taken.",
					new InterruptedException()) : new StaleRouteException();
		}
		return replies;
	}

	/** Returns once the reply has begun, with whether the command was released. */
	private boolean awaitOrRelease(Wire wire) {
		long timeout = this.session.client().timeoutNanos();
		long start = System.nanoTime();
		long limit = this.blockNanos + timeout;
		boolean released = false;
		while (!wire.awaitReply(LOOK_UP_NANOS)) {
			if (System.nanoTime() - start > limit) {
				throw new JedisConnectionException("no reply although the command's wait is over");
			}
			// A release finds nothing if it overtakes the command, and is then repeated.
			if (!released && (this.session.isRetired() || Thread.currentThread().isInterrupted())) {
				released = release(wire);
				limit = Math.min(limit, System.nanoTime() - start + timeout);
			}
		}
		return released;
	}

	private boolean release(Wire blocked) {
		CommandArguments unblock = Commands.of(Protocol.Command.CLIENT, "UNBLOCK", blocked.clientId());
		try (Wire wire = Wire.open(blocked.remote(), this.session.client().node().clientConfig())) {
			return Replies.number(wire.call(unblock)) == 1;
		}
	}

}
