package io.github.shardedredis.reactive.internal;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;

import io.lettuce.core.internal.ExceptionFactory;
import io.lettuce.core.internal.LettuceStrings;
import io.lettuce.core.output.CommandOutput;
import io.lettuce.core.output.DoubleListOutput;
import io.lettuce.core.output.DoubleOutput;
import io.lettuce.core.output.StreamReadOutput;
import io.lettuce.core.output.StreamingOutput;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.lettuce.LettuceExceptionConverter;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Turns a shard's reply into what Lettuce would have made of it.
 */
final class LettuceReplies {

	private static final LettuceExceptionConverter EXCEPTIONS = new LettuceExceptionConverter();

	private LettuceReplies() {
	}

	/**
	 * Returns the results to emit, or throws the failure that stands in for the reply.
	 * @param dissolve whether a collection is emitted element by element
	 */
	@SuppressWarnings("unchecked")
	static List<Object> results(CommandOutput<?, ?, ?> output, @Nullable Object reply, boolean dissolve) {
		if (reply instanceof RuntimeException failure) {
			throw failure(failure);
		}
		if (output instanceof StreamingOutput<?> streaming) {
			Collector collector = new Collector();
			((StreamingOutput<Object>) streaming).setSubscriber(collector);
			read(output, reply);
			return collector.results;
		}
		Object result = read(output, reply);
		if (dissolve && result instanceof Collection<?> elements) {
			return elements.stream().filter(Objects::nonNull).map(Object.class::cast).toList();
		}
		return (result != null) ? List.of(result) : List.of();
	}

	/**
	 * Returns Lettuce's exception for an error reply, and Spring's for a shard's fault.
	 */
	static RuntimeException failure(RuntimeException reply) {
		return (reply instanceof JedisDataException) ? ExceptionFactory.createExecutionException(reply.getMessage())
				: Failures.translate(reply);
	}

	/** Does what Spring Data's own commands do to an exception of Lettuce's. */
	static RuntimeException translate(RuntimeException failure) {
		return Objects.requireNonNullElse(EXCEPTIONS.convert(failure), failure);
	}

	private static @Nullable Object read(CommandOutput<?, ?, ?> output, @Nullable Object reply) {
		if (output instanceof StreamReadOutput && reply instanceof List<?> streams) {
			// Lettuce 7.5 mixes up the entries unless they come as RESP3's map.
			output.multiMap(streams.size());
			streams.forEach((stream) -> Replies.list(stream).forEach((part) -> replay(output, part, 1)));
			output.complete(0);
		}
		else {
			replay(output, reply, 0);
		}
		if (output.hasError()) {
			throw ExceptionFactory.createExecutionException(output.getError());
		}
		return output.get();
	}

	/** Makes the calls that Lettuce's parser makes as it reads such a reply. */
	private static void replay(CommandOutput<?, ?, ?> output, @Nullable Object reply, int depth) {
		if (reply instanceof List<?> elements) {
			output.multiArray(elements.size());
			for (Object element : elements) {
				replay(output, element, depth + 1);
			}
		}
		else if (reply instanceof Long number) {
			output.set(number.longValue());
		}
		else if (reply instanceof byte[] && (output instanceof DoubleOutput || output instanceof DoubleListOutput)) {
			// Lettuce 7.5 cannot read RESP2's "inf" into these.
			output.set(LettuceStrings.toDouble(Replies.text(reply)));
		}
		else if (reply instanceof RuntimeException error) {
			output.setError(StandardCharsets.UTF_8.encode(String.valueOf(error.getMessage())));
		}
		else {
			output.set((reply != null) ? ByteBuffer.wrap((byte[]) reply) : null);
		}
		output.complete(depth);
	}

	private static final class Collector extends StreamingOutput.Subscriber<Object> {

		private final List<Object> results = new ArrayList<>();

		@Override
		public void onNext(@Nullable Object result) {
			if (result != null) {
				this.results.add(result);
			}
		}

	}

}
