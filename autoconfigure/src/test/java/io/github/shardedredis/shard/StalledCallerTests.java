package io.github.shardedredis.shard;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.topology.LayoutOptions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

/**
 * A caller that stands still while it writes for the others.
 */
class StalledCallerTests {

	private final CompletableFuture<Void> stalled = new CompletableFuture<>();

	private final CompletableFuture<Void> resumed = new CompletableFuture<>();

	@Test
	@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
	void callerBehindItGivesUpUnsent() throws InterruptedException {
		try (RedisServer server = RedisServer.start();
				Instance instance = Instance.of(List.of(server))
					.layout(LayoutOptions.UNRECORDED)
					.timeout(Duration.ofSeconds(1))
					.start();
				Jedis admin = server.client()) {
			Thread writer = new Thread(() -> {
				while (!this.stalled.isDone()) {
					catchThrowable(() -> instance.template().hasKey("first"));
				}
			});
			instance.factory().setShardListener((shard) -> stalling(writer));
			writer.start();
			this.stalled.join();
			Throwable failure = catchThrowable(() -> instance.template().opsForValue().set("second", "value"));
			this.resumed.complete(null);
			writer.join();
			assertThat(failure).hasMessageContaining("timed out behind other commands")
				.hasMessageContaining("not sent");
			assertThat(admin.exists("second")).isFalse();
		}
	}

	private ShardListener stalling(Thread writer) {
		return new ShardListener() {

			@Override
			public void completed(int commands, int errors, long nanos) {
			}

			@Override
			public void flushed(int commands) {
				if (Thread.currentThread() == writer) {
					StalledCallerTests.this.stalled.complete(null);
					StalledCallerTests.this.resumed.join();
				}
			}

		};
	}

}
