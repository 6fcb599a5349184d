package io.github.shardedredis.internal.session;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;

import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DataAccessException;
import org.springframework.data.redis.RedisSystemException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisBusyException;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;

import io.github.shardedredis.internal.shard.PendingReplies;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.PatientThread;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;

/**
 * Waits for the reply to one blocking command.
 * <p>
 * To stop waiting, it has the server release the command with {@code CLIENT UNBLOCK}.
 * Closing the socket could lose an element that the server has just popped. For the same
 * reason it outlasts a stall of the server. Where the release is denied, the command
 * waits in short slices, and so ends by itself.
 * <p>
 * A blocked connection cannot log in again. So when its credentials are replaced, the
 * command is released and repeated on another, until its first time limit has passed.
 */
final class BlockingCall {

	private static final long LOOK_UP_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

	private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(1);

	/** Well within the time for which a fence lets connections drain. */
	private static final long SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

	private final ShardClient client;

	private final Callers callers;

	private final List<CommandArguments> before;

	private final CommandArguments command;

	private final long blockNanos;

	private final @Nullable LongFunction<CommandArguments> limited;

	private final long startedAt = System.nanoTime();

	private final boolean patient = Thread.currentThread() instanceof PatientThread;

	private boolean repeated;

	private boolean releasing;

	private boolean sliced;

	BlockingCall(ShardClient client, Callers callers, List<CommandArguments> before, CommandArguments command,
			long millis, @Nullable LongFunction<CommandArguments> limited) {
		this.client = client;
		this.callers = callers;
		this.before = before;
		this.command = command;
		this.limited = limited;
		this.blockNanos = (millis > 0) ? Math.min(TimeUnit.MILLISECONDS.toNanos(millis), Long.MAX_VALUE / 2)
				: Long.MAX_VALUE / 2;
	}

	@Nullable Object[] run(ConnectionPool pool) {
		while (true) {
			@Nullable Object[] replies = attempt(pool);
			// After a restart, the release of an old connection can have this id.
			if (this.sliced ? replies[0] != null : !Replies.isError(replies[0], "UNBLOCKED client unblocked")) {
				return replies;
			}
			if (isUnwanted()) {
				throw released();
			}
			if (isOver()) {
				// What every blocking command answers when its time is up.
				return new Object[1];
			}
			this.repeated = true;
			this.releasing = false;
		}
	}

	private boolean isUnwanted() {
		return this.callers.isRetired() || Thread.currentThread().isInterrupted();
	}

	private boolean isOver() {
		return System.nanoTime() - this.startedAt >= this.blockNanos;
	}

	private @Nullable Object[] attempt(ConnectionPool pool) {
		ServerConnection connection = pool.borrow();
		try {
			connection.setPatience(this.client.maxStallNanos());
			return runOn(connection);
		}
		finally {
			connection.setPatience(0);
			// A release may be late, and a paused command stays pending after one.
			if (this.releasing) {
				connection.close();
			}
			pool.giveBack(connection);
		}
	}

	private @Nullable Object[] runOn(ServerConnection connection) {
		for (CommandArguments first : this.before) {
			@Nullable Object[] replies = this.client.sendOn(connection, List.of(first)).await();
			if (replies[0] instanceof RuntimeException) {
				return replies;
			}
		}
		PendingReplies pending = this.client.sendOn(connection, List.of(commandFor(connection)));
		try {
			if (!awaitReply(connection)) {
				connection.close();
				throw released();
			}
		}
		catch (JedisException | OutOfMemoryError ex) {
			// Not held against the shard: its probes tell whether it answers.
			connection.close();
			throw this.client.outcomeUnknown(ex);
		}
		return pending.await();
	}

	private CommandArguments commandFor(ServerConnection connection) {
		this.sliced = this.limited != null && !connection.isReleasable();
		long left = this.blockNanos - (System.nanoTime() - this.startedAt);
		return this.sliced
				? Objects.requireNonNull(this.limited).apply(TimeUnit.NANOSECONDS.toMillis(Math.min(left, SLICE_NANOS)))
				: this.command;
	}

	private DataAccessException released() {
		return Thread.currentThread().isInterrupted() ? new RedisSystemException(
				"Interrupted while waiting on shard " + this.client.node() + ". Nothing was taken.",
				new InterruptedException()) : new StaleRouteException();
	}

	/** Returns true once the reply has begun, and false if it is of no more use. */
	private boolean awaitReply(ServerConnection connection) {
		long start = System.nanoTime();
		long limit = (this.sliced ? SLICE_NANOS : this.blockNanos) + this.client.maxStallNanos();
		long nextTry = start;
		boolean released = false;
		while (!connection.awaitReply(LOOK_UP_NANOS)) {
			if (System.nanoTime() - start > limit) {
				throw new JedisConnectionException("no reply although the command's wait is over");
			}
			if (released || !isUnwanted()) {
				if (!this.sliced && (connection.login().isOld() || (this.repeated && isOver()))
						&& System.nanoTime() - nextTry >= 0) {
					tryToRelease(connection);
					nextTry = System.nanoTime() + RETRY_NANOS;
				}
				continue;
			}
			// Only XREAD goes on waiting on a demoted server, and it takes nothing.
			if (!this.client.isAt(connection) && Commands.is(this.command, 0, "XREAD")) {
				return false;
			}
			try {
				// A release that overtakes the command misses, and is repeated.
				released = this.sliced || release(connection);
				limit = Math.min(limit, System.nanoTime() - start + (this.sliced ? 2 * SLICE_NANOS : 0)
						+ (this.patient ? this.client.maxStallNanos() : this.client.timeoutNanos()));
			}
			catch (JedisConnectionException | JedisBusyException ex) {
				if ((Thread.currentThread().isInterrupted() && !this.patient) || !this.client.isAt(connection)) {
					throw ex;
				}
				limit = Math.min(limit, System.nanoTime() - start + this.client.maxStallNanos());
			}
		}
		return true;
	}

	/** The command's best chance after a failure is to go on waiting. */
	private void tryToRelease(ServerConnection blocked) {
		try {
			release(blocked);
		}
		catch (JedisException ex) {
			LogFactory.getLog(BlockingCall.class).debug("Cannot release a command on shard " + this.client.node(), ex);
		}
	}

	private boolean release(ServerConnection blocked) {
		// Without ERROR, some servers crash if CLIENT PAUSE is holding the command back.
		CommandArguments unblock = Commands.of(Protocol.Command.CLIENT, "UNBLOCK", blocked.clientId(), "ERROR");
		this.releasing = true;
		try (ServerConnection connection = ServerConnection.open(blocked.remote(), this.client.latestConfig())) {
			// A server that has restarted gives the id to somebody else.
			return blocked.awaitReply(TimeUnit.MILLISECONDS.toNanos(1))
					|| Replies.number(connection.call(unblock)) == 1;
		}
	}

}
