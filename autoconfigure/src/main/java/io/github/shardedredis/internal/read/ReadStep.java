package io.github.shardedredis.internal.read;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.cache.Fill;
import io.github.shardedredis.internal.cache.Miss;
import io.github.shardedredis.internal.dispatch.Scatter;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.Replies;

/**
 * A way to answer one read, for a caller that waits or one that does not. It ends in the
 * reply, an exception, another shortcut to take, or a {@link Miss} if the read must be
 * sent as it is.
 */
public sealed interface ReadStep {

	/** Takes the shortcut on this thread. */
	@Nullable Object await();

	/** Asks one server. */
	static Request of(ShardSession server, Question question) {
		return new Request(server, question.commands(), (replies) -> question.answer(replies, 0));
	}

	/** Returns the first that there is, which leads to the next if it misses. */
	static @Nullable ReadStep firstOf(List<Supplier<@Nullable ReadStep>> tries) {
		if (tries.isEmpty()) {
			return null;
		}
		List<Supplier<@Nullable ReadStep>> rest = tries.subList(1, tries.size());
		ReadStep first = tries.get(0).get();
		if (!(first instanceof Request request)) {
			return (first != null) ? first : firstOf(rest);
		}
		return new Request(request.session(), request.commands(), (replies) -> {
			Object outcome = request.reader().apply(replies);
			// Nobody takes the next shortcut after a change of layout.
			boolean goesOn = outcome == Miss.INSTANCE && !(replies[0] instanceof StaleRouteException);
			return goesOn ? Objects.requireNonNullElse(firstOf(rest), Miss.INSTANCE) : outcome;
		});
	}

	/** Takes a shortcut and those that it leads to, on this thread. */
	static @Nullable Object follow(@Nullable ReadStep first) {
		Object outcome = (first != null) ? first : Miss.INSTANCE;
		while (outcome instanceof ReadStep next) {
			outcome = next.await();
		}
		return outcome;
	}

	/** Replaces each shortcut by what it ends in, and asks all servers at once. */
	static void followAll(@Nullable Object[] outcomes) {
		List<Runnable> readers = new ArrayList<>();
		do {
			readers.clear();
			Scatter scatter = new Scatter();
			for (int i = 0; i < outcomes.length; i++) {
				if (outcomes[i] instanceof Request request) {
					int place = i;
					Supplier<@Nullable Object[]> replies = scatter.add(request.session(), request.commands());
					readers.add(() -> outcomes[place] = request.reader().apply(replies.get()));
				}
			}
			try {
				scatter.run();
			}
			finally {
				// Even after an error, so that no fill stays open.
				readers.forEach(Runnable::run);
			}
		}
		while (!readers.isEmpty());
		// Only now, or two callers could each wait for the other's key.
		Arrays.setAll(outcomes, (i) -> (outcomes[i] instanceof ReadStep other) ? follow(other) : outcomes[i]);
	}

	/** The reply is at hand. */
	record Known(@Nullable Object reply) implements ReadStep {

		@Override
		public @Nullable Object await() {
			return this.reply;
		}

	}

	/** Another caller is reading the same, and is given the shard's timeout for it. */
	record Shared(Fill fill, long since) implements ReadStep {

		public CompletableFuture<@Nullable Object> outcome() {
			return this.fill.shared().completeOnTimeout(Miss.INSTANCE, nanosLeft(), TimeUnit.NANOSECONDS);
		}

		private long nanosLeft() {
			return this.since + this.fill.session().client().timeoutNanos() - System.nanoTime();
		}

		@Override
		public @Nullable Object await() {
			try {
				return this.fill.shared().get(nanosLeft(), TimeUnit.NANOSECONDS);
			}
			catch (InterruptedException ex) {
				Thread.currentThread().interrupt();
				return Miss.INSTANCE;
			}
			catch (ExecutionException | TimeoutException ex) {
				return Miss.INSTANCE;
			}
		}

	}

	/**
	 * Commands for one server, to be sent in order.
	 *
	 * @param reader must be given their replies, or exceptions, and throws nothing
	 */
	record Request(ShardSession session, List<CommandArguments> commands,
			Function<@Nullable Object[], @Nullable Object> reader) implements ReadStep {

		@Override
		public @Nullable Object await() {
			@Nullable Object[] replies;
			try {
				replies = this.session.execute(this.commands);
			}
			catch (RuntimeException ex) {
				return fail(ex);
			}
			catch (Error ex) {
				fail(new StaleRouteException());
				throw ex;
			}
			return this.reader.apply(replies);
		}

		public @Nullable Object fail(RuntimeException failure) {
			return this.reader.apply(Replies.allFailed(this.commands, failure));
		}

	}

}
