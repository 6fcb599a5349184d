package io.github.shardedredis.reactive;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.core.ReactiveListOperations;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;
import org.springframework.data.redis.core.script.RedisScript;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.args.ClientType;
import redis.clients.jedis.params.ClientKillParams;

import io.github.shardedredis.internal.ShardedRuntime;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.reshard.ReshardOptions;
import io.github.shardedredis.reshard.Resharder;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.shard.ShardListener;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.RedisShards;
import io.github.shardedredis.topology.Phase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/** Commands on one key run in the order of their subscription. */
class OrderTests {

	private final RedisShards servers = RedisShards.start(3);

	@AfterEach
	void stop() {
		this.servers.close();
	}

	@Test
	void whateverWayEachCommandTakes() {
		try (Application application = new Application(this.servers.servers())) {
			ReactiveStringRedisTemplate redis = application.redis;
			String here = application.keyOn(0, "key");
			String there = application.keyOn(1, "key");
			String large = "x".repeat(200_000);
			List<Mono<?>> calls = new ArrayList<>();
			List<Object> expected = new ArrayList<>();
			for (int i = 0; i < 50; i++) {
				calls.addAll(List.of(redis.opsForValue().set(here, "small"), redis.opsForValue().append(here, large),
						redis.opsForValue().append(here, "!"), redis.rename(here, there), redis.hasKey(here),
						redis.opsForValue().size(there), redis.delete(here, there, there), redis.hasKey(there)));
				expected.addAll(List.of(true, 200_005L, 200_006L, true, false, 200_006L, 1L, false));
			}
			assertThat(Flux.fromIterable(calls)
				.flatMapSequential((call) -> call, calls.size())
				.collectList()
				.block(Application.PATIENCE)).isEqualTo(expected);
		}
	}

	@Test
	void commandOnTheNewLayoutsSocketDoesNotOvertakeOneOnTheOld() throws Exception {
		CompletableFuture<Void> held = new CompletableFuture<>();
		CompletableFuture<Void> released = new CompletableFuture<>();
		try (Application application = new Application(this.servers.servers(), 2, Duration.ofSeconds(20));
				Application driver = new Application(this.servers.servers())) {
			HashRing next = driver.factory.getLayoutStatus().configured();
			String key = IntStream.range(0, 100)
				.mapToObj((i) -> application.keyOn(0, i + "key"))
				.filter((staying) -> next.shardFor(staying).name().equals("shard-0"))
				.findFirst()
				.orElseThrow();
			ReactiveListOperations<String, String> lists = application.redis.opsForList();
			application.factory.setShardListener((shard) -> onFlush(() -> {
				if (shard.equals("shard-0") && held.complete(null)) {
					released.join();
				}
			}));
			lists.rightPush(key, "first").subscribe();
			assertThat(held).succeedsWithin(Application.PATIENCE);
			lists.rightPush(key, "second").subscribe();
			long epoch = application.factory.getLayoutStatus().epoch();
			// Nobody drives it yet, since a fence kills the old socket after a second.
			ShardedRuntime runtime = ShardedRuntime.of(driver.factory);
			LayoutRecord stable = runtime.tracker().layout().requiredRecord();
			runtime.shardTasks().advance(stable, runtime.shardTasks().fencing(stable, next));
			await().atMost(Application.PATIENCE).until(() -> application.factory.getLayoutStatus().epoch() > epoch);
			application.blocking.hasKey(key);
			CompletableFuture<Long> third = lists.rightPush(key, "third").toFuture();
			// Sends whatever stands in the new socket's queue.
			application.blocking.hasKey(key);
			released.complete(null);
			assertThat(third).succeedsWithin(Application.PATIENCE);
			driver.reshard();
			assertThat(application.blocking.opsForList().range(key, 0, -1)).containsExactly("first", "second", "third");
		}
		finally {
			released.complete(null);
		}
	}

	@Test
	void scriptThatMovesItsKeyToAShardThatLacksItIsNotOvertaken() throws Exception {
		try (Application application = new Application(this.servers.servers(), 2, Duration.ofSeconds(20));
				Application driver = new Application(this.servers.servers())) {
			RedisScript<Long> push = RedisScript.of("return redis.call('rpush', KEYS[1], 'script')", Long.class);
			application.redis.execute(push, List.of("earlier")).blockLast(Application.PATIENCE);
			// At one key a second, these keep the reshard moving.
			IntStream.range(0, 600).forEach((i) -> application.blocking.opsForValue().set("ballast" + i, ""));
			Resharder resharder = new Resharder(driver.factory);
			try {
				resharder.start(ReshardOptions.DEFAULTS.withKeysPerSecond(1));
				await().atMost(Application.PATIENCE)
					.until(() -> application.factory.getLayoutStatus().phase() == Phase.MOVING);
				String key = application.keyOn(2, "list");
				Flux.merge(application.redis.execute(push, List.of(key)),
						application.redis.opsForList().rightPush(key, "command"))
					.blockLast(Application.PATIENCE);
				assertThat(application.blocking.opsForList().range(key, 0, -1)).containsExactly("script", "command");
			}
			finally {
				resharder.destroy();
			}
		}
	}

	private static ShardListener onFlush(Runnable action) {
		return new ShardListener() {

			@Override
			public void completed(int commands, int errors, long nanos) {
			}

			@Override
			public void flushed(int commands) {
				action.run();
			}

		};
	}

	/**
	 * Callers number their pushes. Reshards and killed connections may fail some, but
	 * each list must rise, with every confirmed push once and none that was reported
	 * unsent.
	 */
	@Test
	void throughReshardsAndFaults() throws Exception {
		long seed = Long.getLong("chaos.seed", 1);
		Random random = new Random(seed);
		List<RedisServer> all = this.servers.servers();
		Duration timeout = Duration.ofSeconds(5);
		try (Application application = new Application(all, 2, timeout)) {
			Pushes pushes = new Pushes(application.redis, random.nextLong());
			for (int inRing : new int[] { 3, 1 }) {
				for (int fault = 0; fault < 10; fault++) {
					pushes.awaitMore();
					harm(all.get(random.nextInt(all.size())), random);
				}
				pushes.awaitMore();
				try (Application driver = new Application(all, inRing, timeout)) {
					driver.reshard();
				}
			}
			pushes.awaitMore();
			pushes.stop();
			Set<Long> stored = new HashSet<>();
			for (int key = 0; key < Pushes.KEYS; key++) {
				List<Long> list = application.blocking.opsForList()
					.range("list" + key, 0, -1)
					.stream()
					.map(Long::valueOf)
					.toList();
				assertThat(list).as("list %d with seed %d", key, seed).isSorted();
				assertThat(list.stream().filter((number) -> !stored.add(number))).as("run twice").isEmpty();
			}
			assertThat(pushes.unexpected).isEmpty();
			assertThat(pushes.confirmed.stream().filter((number) -> !stored.contains(number))).as("lost").isEmpty();
			assertThat(pushes.unsent.stream().filter(stored::contains)).as("run though not sent").isEmpty();
		}
	}

	private static void harm(RedisServer server, Random random) throws InterruptedException {
		if (random.nextInt(4) == 0) {
			server.freeze();
			Thread.sleep(random.nextInt(100));
			server.thaw();
			return;
		}
		try (Jedis client = server.client()) {
			client.clientKill(ClientKillParams.clientKillParams().type(ClientType.NORMAL));
		}
	}

	private static final class Pushes {

		static final int KEYS = 24;

		final Queue<Long> confirmed = new ConcurrentLinkedQueue<>();

		final Queue<Long> unsent = new ConcurrentLinkedQueue<>();

		final Queue<Throwable> unexpected = new ConcurrentLinkedQueue<>();

		private final AtomicLong answered = new AtomicLong();

		private final CompletableFuture<Void> done;

		private volatile boolean stopped;

		Pushes(ReactiveStringRedisTemplate redis, long seed) {
			Random random = new Random(seed);
			AtomicLong numbers = new AtomicLong();
			this.done = Flux.range(0, Integer.MAX_VALUE).takeUntil((i) -> this.stopped).flatMap((i) -> {
				long number = numbers.incrementAndGet();
				String key = "list" + random.nextInt(KEYS);
				// A command on several shards stands between the pushes now and then.
				Mono<?> call = (random.nextInt(10) == 0) ? redis.countExistingKeys(List.of(key, "list0", "list1"))
						: redis.opsForList()
							.rightPush(key, String.valueOf(number))
							.doOnNext((length) -> this.confirmed.add(number));
				return call.doOnNext((reply) -> this.answered.incrementAndGet())
					.doOnError((ex) -> failed(number, ex))
					.onErrorComplete();
			}, 256).then().toFuture();
		}

		private void failed(long number, Throwable failure) {
			if (!(failure instanceof ShardUnavailableException unavailable)) {
				this.unexpected.add(failure);
			}
			else if (!unavailable.isOutcomeUnknown()) {
				this.unsent.add(number);
			}
		}

		void awaitMore() {
			long goal = this.answered.get() + 1000;
			await().pollInterval(Duration.ofMillis(5))
				.atMost(Application.PATIENCE)
				.until(() -> this.answered.get() > goal);
		}

		void stop() throws Exception {
			this.stopped = true;
			this.done.get(Application.PATIENCE.toSeconds(), TimeUnit.SECONDS);
		}

	}

}
