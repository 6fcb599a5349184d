package io.github.shardedredis.internal.shard;

import java.util.List;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * One command for a shard's shared socket, for which no thread waits. Those on one socket
 * run in the order in which they are sent.
 */
public final class AsyncCall {

	private final ShardClient client;

	private final Callers callers;

	private final AutoPipeline pipeline;

	private final List<CommandArguments> commands;

	AsyncCall(ShardClient client, Callers callers, AutoPipeline pipeline, List<CommandArguments> commands) {
		this.client = client;
		this.callers = callers;
		this.pipeline = pipeline;
		this.commands = commands;
	}

	/** While this holds, the session has no other shared socket. */
	public boolean isSocketOpen() {
		return this.pipeline.isOpen();
	}

	/**
	 * Queues the command, and neither waits nor throws. {@link #delegate()} must follow,
	 * or else {@link #write()} and {@link #read()}.
	 * @param onReply is given the reply or an exception, once, and must not wait either.
	 * A {@link StaleRouteException} means that the command may be sent again.
	 * @return whether it has the socket to itself
	 */
	public boolean enqueue(Consumer<@Nullable Object> onReply) {
		Call call;
		try {
			call = new Call(this.client, this.callers, this.commands);
		}
		catch (RuntimeException ex) {
			onReply.accept(ex);
			return false;
		}
		Ticket ticket = new Ticket(this.commands, call.deadline(),
				(settled, failure) -> onReply.accept(finish(call, settled, failure)));
		try {
			this.client.requireAvailable();
			this.pipeline.submit(ticket);
		}
		catch (ShardUnavailableException ex) {
			ticket.settle(ex);
		}
		return this.pipeline.hasOnly(ticket);
	}

	/** Leaves the socket's I/O to another thread. */
	public void delegate() {
		this.pipeline.wakeLeader();
	}

	/** Sends the socket's queue on this thread, which may wait for the shard. */
	public void write() {
		this.pipeline.writeIfFree();
	}

	/** Reads one batch on this thread, and leaves what remains to another. */
	public void read() {
		this.pipeline.readIfFree();
		delegate();
	}

	private @Nullable Object finish(Call call, Ticket ticket, @Nullable RuntimeException failure) {
		try {
			return call.finish(() -> {
				Replies.orThrow(failure);
				if (ticket.tooLarge != null) {
					throw this.client.outcomeUnknown(ticket.tooLarge);
				}
				return ticket.replies;
			})[0];
		}
		catch (RuntimeException ex) {
			return ex;
		}
	}

}
