package io.github.shardedredis.connection;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisPipelineException;

/**
 * Collects calls, sends them to all their shards at once, and gives the results in call
 * order.
 */
final class ShardedPipeline {

	/** So many calls are sent without waiting for the pipeline to close. */
	private static final int MAX_UNSENT = 10_000;

	private final Router router;

	private final Recorder recorder = new Recorder();

	private final List<Invocation> unsent = new ArrayList<>();

	private final List<@Nullable Object> results = new ArrayList<>();

	private @Nullable RuntimeException firstFailure;

	ShardedPipeline(Router router) {
		this.router = router;
	}

	void add(Function<RedisConnection, @Nullable Object> call, Invocation.Slot slot) {
		Invocation invocation = this.recorder.record(call, slot);
		if (invocation != null) {
			this.unsent.add(invocation);
		}
		if (this.unsent.size() == MAX_UNSENT) {
			flush();
		}
	}

	List<@Nullable Object> close() {
		flush();
		if (this.firstFailure != null) {
			throw new RedisPipelineException(
					"One or more calls of the pipeline failed. The first: " + this.firstFailure.getMessage(),
					this.firstFailure, this.results);
		}
		return this.results;
	}

	private void flush() {
		List<Invocation> sent = List.copyOf(this.unsent);
		this.unsent.clear();
		List<@Nullable Object> replies = this.router.execute(sent.stream().map(Invocation::command).toList());
		for (int i = 0; i < sent.size(); i++) {
			try {
				this.recorder.replay(sent.get(i), replies.get(i), this.results);
			}
			catch (RuntimeException ex) {
				this.results.add(ex);
				this.firstFailure = Objects.requireNonNullElse(this.firstFailure, ex);
			}
		}
	}

}
