package io.github.shardedredis.internal.session;

import java.util.List;
import java.util.function.Consumer;

import io.micrometer.observation.Observation;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.pipeline.AutoPipeline;
import io.github.shardedredis.internal.pipeline.Pacer;
import io.github.shardedredis.internal.pipeline.Ticket;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Commands for a shard's shared socket, for which no thread waits. Those on one socket
 * run in the order in which they are queued.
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

	/** Returns what is equal for the calls on one socket. */
	public Object socket() {
		return this.pipeline;
	}

	/**
	 * Queues the commands, and neither waits nor throws. Then {@link #flush} must follow.
	 * @param onReplies is given a reply or an exception for each command, once, and must
	 * not wait either. A {@link StaleRouteException} means that it may be sent again.
	 */
	public void enqueue(Caller caller, Consumer<@Nullable Object[]> onReplies) {
		Call call;
		try {
			call = this.client.meters()
				.within(caller.observation(), () -> new Call(this.client, this.callers, this.commands));
		}
		catch (RuntimeException ex) {
			onReplies.accept(Replies.allFailed(this.commands, ex));
			return;
		}
		Ticket ticket = new Ticket(this.commands, call.deadline(), new Listener(caller, call, onReplies));
		try {
			this.client.requireAvailable();
			this.pipeline.submit(ticket, caller.pacer());
		}
		catch (ShardUnavailableException ex) {
			ticket.settle(ex);
		}
	}

	/** Has another thread do the I/O. */
	public void flush() {
		this.pipeline.wakeLeader();
	}

	/** Whom a call is made for. */
	public interface Caller {

		/** Returns what is told how long this caller's replies wait. */
		Pacer pacer();

		/** Returns the parent of the call's span. */
		@Nullable Observation observation();

		/**
		 * Whether its reads may be turned away, to go round a write that the server holds
		 * back. It must not wait.
		 */
		boolean mayGoRound();

	}

	private final class Listener implements Ticket.Listener {

		private final Caller caller;

		private final Call call;

		private final Consumer<@Nullable Object[]> onReplies;

		Listener(Caller caller, Call call, Consumer<@Nullable Object[]> onReplies) {
			this.caller = caller;
			this.call = call;
			this.onReplies = onReplies;
		}

		@Override
		public void settled(Ticket ticket, @Nullable RuntimeException failure) {
			@Nullable Object[] replies;
			try {
				replies = this.call.finish(() -> {
					Replies.orThrow(failure);
					return AsyncCall.this.pipeline.repliesOf(ticket);
				});
			}
			catch (RuntimeException ex) {
				replies = Replies.allFailed(ticket.commands, ex);
			}
			this.onReplies.accept(replies);
		}

		@Override
		public boolean mayGoRound() {
			return this.caller.mayGoRound();
		}

	}

}
