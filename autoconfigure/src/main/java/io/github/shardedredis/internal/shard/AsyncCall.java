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

	private @Nullable Ticket ticket;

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
	 * Queues the command, and neither waits nor throws. Then {@link #delegate} or
	 * {@link #exchange} must see to the I/O.
	 * @param pacer is told how long the caller's replies wait
	 * @param onReply is given the reply or an exception, once, and must not wait either.
	 * A {@link StaleRouteException} means that the command may be sent again.
	 */
	public void enqueue(Pacer pacer, Consumer<@Nullable Object> onReply) {
		Call call;
		try {
			call = new Call(this.client, this.callers, this.commands);
		}
		catch (RuntimeException ex) {
			onReply.accept(ex);
			return;
		}
		Ticket queued = new Ticket(this.commands, call.deadline(),
				(settled, failure) -> onReply.accept(finish(call, settled, failure)));
		this.ticket = queued;
		try {
			this.client.requireAvailable();
			this.pipeline.submit(queued, pacer);
		}
		catch (ShardUnavailableException ex) {
			queued.settle(ex);
		}
	}

	/** Whether it has been queued, and has the socket to itself. */
	public boolean isAlone() {
		return this.ticket != null && this.pipeline.hasOnly(this.ticket);
	}

	/** Leaves the I/O of queued calls to other threads. */
	public static void delegate(List<AsyncCall> calls) {
		calls.forEach((call) -> call.pipeline.wakeLeader());
	}

	/** Does the I/O of queued calls on this thread, which may wait for their shards. */
	public static void exchange(List<AsyncCall> calls) {
		for (AsyncCall call : calls) {
			call.pipeline.writeIfFree();
			// Those who have joined it must not wait while another shard is silent.
			if (!call.isAlone()) {
				call.pipeline.wakeLeader();
			}
		}
		for (AsyncCall call : calls) {
			call.pipeline.readIfFree();
			call.pipeline.wakeLeader();
		}
	}

	private @Nullable Object finish(Call call, Ticket ticket, @Nullable RuntimeException failure) {
		try {
			return call.finish(() -> {
				Replies.orThrow(failure);
				return this.pipeline.repliesOf(ticket);
			})[0];
		}
		catch (RuntimeException ex) {
			return ex;
		}
	}

}
