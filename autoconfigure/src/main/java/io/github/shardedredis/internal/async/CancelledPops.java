package io.github.shardedredis.internal.async;

import java.util.List;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.execution.CommandRunner;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Undoes a blocking pop whose reply crossed with its cancellation.
 */
final class CancelledPops {

	private static final Log logger = LogFactory.getLog(CancelledPops.class);

	private static final long RETRY_MILLIS = 50;

	private CancelledPops() {
	}

	/**
	 * Puts back what a pop took. After a stall, the reply comes before the shard is known
	 * to be up again, so this waits for that.
	 */
	static void putBack(CommandRunner runner, CommandArguments pop, @Nullable Object reply, long patienceNanos) {
		if (reply instanceof ShardUnavailableException failure && failure.isOutcomeUnknown()
				&& Commands.word(pop, 0).matches("B[LRZ]M?POP.*")) {
			logger.error("A cancelled pop got no reply, and may have taken an element", failure);
		}
		CommandArguments undo = undo(pop, reply);
		long start = System.nanoTime();
		while (undo != null) {
			try {
				runner.execute(undo);
				return;
			}
			catch (RuntimeException ex) {
				boolean unsent = ex instanceof ShardUnavailableException failure && !failure.isOutcomeUnknown();
				if (!unsent || System.nanoTime() - start > patienceNanos || !Waits.pause(RETRY_MILLIS)) {
					logger.error("A cancelled pop took an element of '" + Replies.printable(undo.get(1).getRaw())
							+ "', which could not be put back", ex);
					return;
				}
			}
		}
	}

	/**
	 * Returns null if a pop took nothing, or left it on the server, as {@code BLMOVE}
	 * does. A member that has been added again keeps its newer score.
	 */
	private static @Nullable CommandArguments undo(CommandArguments pop, @Nullable Object reply) {
		if (!(reply instanceof List<?> taken)) {
			return null;
		}
		return switch (Commands.word(pop, 0)) {
			case "BLPOP" -> Commands.of(Protocol.Command.LPUSH, taken.get(0), taken.get(1));
			case "BRPOP" -> Commands.of(Protocol.Command.RPUSH, taken.get(0), taken.get(1));
			case "BZPOPMIN", "BZPOPMAX" ->
				Commands.of(Protocol.Command.ZADD, taken.get(0), "NX", taken.get(2), taken.get(1));
			case "BLMPOP" -> pushAll(pop, taken);
			case "BZMPOP" -> addAll(taken);
			default -> null;
		};
	}

	private static CommandArguments pushAll(CommandArguments pop, List<?> taken) {
		boolean left = Commands.is(pop, 3 + Integer.parseInt(Commands.word(pop, 2)), "LEFT");
		CommandArguments push = Commands.of(left ? Protocol.Command.LPUSH : Protocol.Command.RPUSH, taken.get(0));
		List<@Nullable Object> elements = Replies.list(taken.get(1));
		for (int i = elements.size() - 1; i >= 0; i--) {
			push.add(Replies.bytes(elements.get(i)));
		}
		return push;
	}

	private static CommandArguments addAll(List<?> taken) {
		CommandArguments add = Commands.of(Protocol.Command.ZADD, taken.get(0), "NX");
		for (Object member : Replies.list(taken.get(1))) {
			List<@Nullable Object> pair = Replies.list(member);
			add.add(Replies.bytes(pair.get(1))).add(Replies.bytes(pair.get(0)));
		}
		return add;
	}

}
