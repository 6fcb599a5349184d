package io.github.shardedredis.reactive;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.ObservationView;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.core.ReactiveStringRedisTemplate;
import org.springframework.data.redis.core.ReactiveValueOperations;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.util.unit.DataSize;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.args.ClientPauseMode;

import io.github.shardedredis.connection.NearCacheOptions;
import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.reshard.ReshardOptions;
import io.github.shardedredis.reshard.Resharder;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardAddress;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardOptions;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.RedisShards;
import io.github.shardedredis.test.Relay;
import io.github.shardedredis.topology.LayoutOptions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/** Many commands at once, on shards that answer them. */
class BurstTests {

	private static final Duration PATIENCE = Application.PATIENCE;

	private static final int BURST = 3000;

	private static final RedisScript<Long> BUILDS_ITS_KEY = RedisScript
		.of("return redis.call('incr', KEYS[1] .. ':count')", Long.class);

	private static final RedisShards servers = RedisShards.start(3);

	@AfterEach
	void clear() {
		for (RedisServer server : servers.servers()) {
			try (Jedis client = server.client()) {
				client.clientUnpause();
				client.flushAll();
				client.scriptFlush();
			}
		}
	}

	@AfterAll
	static void stop() {
		servers.close();
	}

	@Test
	void aScriptThatHasRunOnceIsOvertakenOnNoShard() {
		try (Application application = new Application(servers.servers())) {
			ReactiveStringRedisTemplate redis = application.redis;
			for (String key : List.of("KEYS[1]", "KEYS[1] .. ''")) {
				RedisScript<Long> push = RedisScript.of("return redis.call('rpush', " + key + ", 'script')",
						Long.class);
				redis.execute(push, List.of("first")).blockLast(PATIENCE);
				List<String> lists = IntStream.range(0, 40).mapToObj((i) -> key + i).toList();
				Flux.fromIterable(lists)
					.flatMap((list) -> Flux.merge(redis.execute(push, List.of(list)),
							redis.opsForList().rightPush(list, "push")))
					.blockLast(PATIENCE);
				assertThat(lists).map((list) -> application.blocking.opsForList().range(list, 0, -1))
					.containsOnly(List.of("script", "push"));
			}
		}
	}

	@Test
	void aScriptThatAServerHasForgottenRunsOnce() {
		try (Application application = new Application(servers.servers())) {
			Flux<Long> count = application.redis.execute(BUILDS_ITS_KEY, List.of("{tag}"));
			assertThat(count.repeat(2).blockLast(PATIENCE)).isEqualTo(3);
			for (RedisServer server : servers.servers()) {
				try (Jedis client = server.client()) {
					client.scriptFlush();
				}
			}
			assertThat(Flux.range(0, 50).flatMap((i) -> count).collectList().block(PATIENCE))
				.containsExactlyInAnyOrderElementsOf(LongStream.rangeClosed(4, 53).boxed().toList());
		}
	}

	/** One round trip for each command would take a minute. */
	@Test
	void commandsOnOneKeyDoNotWaitForEachOthersReplies() throws Exception {
		try (Relay old = Relay.to(servers.get(0));
				Relay next = Relay.to(servers.get(1));
				Relay last = Relay.to(servers.get(2));
				Application application = behind(2, old, next, last);
				Application driver = behind(3, old, next, last)) {
			HashRing after = driver.factory.getLayoutStatus().configured();
			String key = IntStream.range(0, 1000)
				.mapToObj((i) -> "{" + i + "}")
				.filter((moving) -> after.shardFor(moving).name().equals("shard-2"))
				.findFirst()
				.orElseThrow();
			Mono<Long> script = application.redis.execute(BUILDS_ITS_KEY, List.of(key)).single();
			Mono<Long> increment = application.redis.opsForValue().increment(key + ":other");
			Mono<Long> ofLongKey = application.redis.opsForValue().increment(key + "long".repeat(100));
			Mono.when(script, increment, ofLongKey).block(PATIENCE);
			// At one key a second, these keep the reshard moving until the bursts are
			// over.
			IntStream.range(0, 600).forEach((i) -> application.blocking.opsForValue().set("ballast" + i, ""));
			List.of(old, next, last).forEach((relay) -> relay.delay(Duration.ofMillis(10)));
			assertCounts(burst(script), 2);
			Resharder resharder = new Resharder(driver.factory);
			try {
				CompletableFuture<Void> reshard = resharder.start(ReshardOptions.DEFAULTS.withKeysPerSecond(1));
				await().atMost(PATIENCE)
					.until(() -> application.factory.getLayoutStatus().phase().name().equals("MOVING"));
				CompletableFuture<List<Long>> scripts = burst(script);
				assertCounts(burst(increment), 2);
				assertCounts(burst(ofLongKey), 2);
				assertCounts(scripts, BURST + 2);
				List.of(old, next, last).forEach((relay) -> relay.delay(Duration.ZERO));
				resharder.throttle(0);
				assertThat(reshard).succeedsWithin(PATIENCE);
			}
			finally {
				resharder.destroy();
			}
		}
	}

	@Test
	void aLineThatMovesDoesNotTimeOut() {
		try (Relay relay = Relay.to(servers.get(0));
				Application application = behind(1, Duration.ofSeconds(3), relay)) {
			relay.delay(Duration.ofMillis(50));
			// Each takes a connection of its own, and so waits for the one before.
			Mono<Boolean> large = application.redis.opsForValue().set("key", "x".repeat(140_000));
			Duration twoTimeouts = Duration.ofSeconds(6);
			assertThat(Flux.range(0, 100)
				.flatMap((i) -> large)
				.take(twoTimeouts.plusMillis(600))
				.all(Boolean::booleanValue)
				.block(PATIENCE)).isTrue();
		}
	}

	@Test
	void aMultiGetThroughTheNearCacheCountsAsOneCaller() {
		ShardedRedisConnectionFactory factory = Application.factory(List.of(servers.get(0)), List.of(), 1, PATIENCE,
				LayoutOptions.DEFAULTS);
		factory.setNearCache(new NearCacheOptions(List.of("near:"), DataSize.ofMegabytes(64), PATIENCE));
		try (Application application = new Application(factory); Jedis client = servers.get(0).client()) {
			ReactiveValueOperations<String, String> values = application.redis.opsForValue();
			await().atMost(PATIENCE).until(() -> {
				long before = Application.calls(servers.get(0), "get");
				values.get("near:warm").block(PATIENCE);
				return Application.calls(servers.get(0), "get") == before;
			});
			client.clientPause(300, ClientPauseMode.ALL);
			CompletableFuture<List<String>> read = values
				.multiGet(IntStream.range(0, 1000).mapToObj((i) -> "near:" + i).toList())
				.toFuture();
			assertThat(factory.getShardStatuses().get(0).queued()).isLessThan(10);
			assertThat(read.join()).hasSize(1000).containsOnlyNulls();
		}
	}

	@Test
	void readsGoRoundAPausedWriteOfAnotherKey() {
		try (Application application = new Application(List.of(servers.get(0)), 1, PATIENCE.multipliedBy(2));
				Jedis client = servers.get(0).client()) {
			ReactiveValueOperations<String, String> values = application.redis.opsForValue();
			values.multiSet(Map.of("read", "1", "written", "1", "both", "1")).block(PATIENCE);
			client.clientPause(PATIENCE.toMillis(), ClientPauseMode.WRITE);
			CompletableFuture<Long> write = values.increment("written").toFuture();
			CompletableFuture<String> afterWrite = values.get("written").toFuture();
			CompletableFuture<String> beforeWrite = values.get("both").toFuture();
			values.increment("both").subscribe();
			assertThat(Flux.range(0, 20).flatMap((i) -> values.get("read")).collectList().block(PATIENCE.dividedBy(4)))
				.hasSize(20)
				.containsOnly("1");
			assertThat(write).isNotDone();
			client.clientUnpause();
			assertThat(afterWrite).succeedsWithin(PATIENCE).isEqualTo("2");
			assertThat(beforeWrite).succeedsWithin(PATIENCE).isEqualTo("1");
		}
	}

	@Test
	void subscribersThatCallBlockAreRefusedAndHoldUpNobody() {
		try (Application application = new Application(servers.servers())) {
			ReactiveValueOperations<String, String> values = application.redis.opsForValue();
			// Until the thaw, no reply can come before its subscriber is in place.
			servers.servers().forEach(RedisServer::freeze);
			CompletableFuture<List<Object>> outcomes = Flux.range(0, 1000)
				.flatMap((i) -> values.increment("key" + i)
					.<Object>map((count) -> values.increment("other").block())
					.onErrorResume(Mono::just), 1000)
				.collectList()
				.toFuture();
			servers.servers().forEach(RedisServer::thaw);
			assertThat(outcomes).succeedsWithin(PATIENCE.dividedBy(4));
			assertThat(outcomes.join()).hasSize(1000).hasOnlyElementsOfType(IllegalStateException.class);
		}
	}

	@Test
	void repliesUseEveryCoreAndNoThreadOutlivesTheFactory() {
		Set<Thread> before = Thread.getAllStackTraces().keySet();
		Set<Thread> delivering = ConcurrentHashMap.newKeySet();
		try (Application application = new Application(servers.servers())) {
			ReactiveStringRedisTemplate redis = application.redis;
			Flux.range(0, 2000)
				.flatMap((i) -> redis.opsForValue()
					.increment("key" + i)
					.doOnNext((count) -> delivering.add(Thread.currentThread())))
				.blockLast(PATIENCE);
			redis.listenToChannelLater("news").block(PATIENCE).subscribe();
			redis.opsForList().leftPop("list", Duration.ZERO).onErrorComplete().subscribe();
			redis.opsForValue().set("large", "x".repeat(200_000)).block(PATIENCE);
		}
		assertThat(delivering).hasSizeGreaterThanOrEqualTo(Runtime.getRuntime().availableProcessors());
		assertThat(Thread.getAllStackTraces().keySet()).filteredOn((thread) -> !before.contains(thread))
			.map(Thread::getName)
			.noneMatch((name) -> name.matches("sharded-redis-(replies|async|subscribe|messages).*"));
	}

	@Test
	void aCommandsSpanIsAChildOfTheObservationInTheContext() {
		ObservationRegistry registry = ObservationRegistry.create();
		ConcurrentLinkedQueue<Observation.Context> spans = new ConcurrentLinkedQueue<>();
		registry.observationConfig().observationHandler(new ObservationHandler<>() {

			@Override
			public boolean supportsContext(Observation.Context context) {
				return true;
			}

			@Override
			public void onStop(Observation.Context context) {
				spans.add(context);
			}

		});
		try (Application application = new Application(servers.servers())) {
			application.factory.setObservationRegistry(registry);
			ReactiveStringRedisTemplate redis = application.redis;
			Map<String, Mono<?>> calls = Map.of("APPEND", redis.opsForValue().append("key", "x".repeat(200_000)), "SET",
					redis.opsForValue().set("key", "small"), "STRLEN", redis.opsForValue().size("key"), "MGET",
					redis.opsForValue().multiGet(List.of(application.keyOn(0, "key"), application.keyOn(1, "key"))));
			Flux.fromIterable(calls.keySet())
				.flatMap((name) -> calls.get(name)
					.contextWrite(
							(context) -> context.put("micrometer.observation", Observation.start(name, registry))))
				.blockLast(PATIENCE);
			assertThat(spans).filteredOn((span) -> calls.containsKey(span.getContextualName()))
				.hasSize(5)
				.allSatisfy((span) -> assertThat(span.getParentObservation()).isNotNull()
					.extracting(ObservationView::getContextView)
					.extracting(Observation.ContextView::getName)
					.isEqualTo(span.getContextualName()));
		}
	}

	private static CompletableFuture<List<Long>> burst(Mono<Long> call) {
		return Flux.range(0, BURST).flatMapSequential((i) -> call, BURST).collectList().toFuture();
	}

	private static void assertCounts(CompletableFuture<List<Long>> counts, long first) {
		assertThat(counts).succeedsWithin(PATIENCE.dividedBy(2))
			.isEqualTo(LongStream.range(first, first + BURST).boxed().toList());
	}

	private static Application behind(int inRing, Relay... relays) {
		return behind(inRing, Duration.ofSeconds(10), relays);
	}

	private static Application behind(int inRing, Duration timeout, Relay... relays) {
		List<Shard> shards = new ArrayList<>();
		List<ShardNode> nodes = new ArrayList<>();
		for (int i = 0; i < relays.length; i++) {
			shards.add(Shard.named("shard-" + i, (i < inRing) ? 1 : 0));
			nodes.add(new ShardNode("shard-" + i, new ShardAddress.Server(relays[i].host(), relays[i].port()),
					DefaultJedisClientConfig.builder().timeoutMillis((int) timeout.toMillis()).build(),
					ShardOptions.DEFAULTS, List.of()));
		}
		return new Application(new ShardedRedisConnectionFactory(HashRing.of(shards), nodes, LayoutOptions.DEFAULTS));
	}

}
