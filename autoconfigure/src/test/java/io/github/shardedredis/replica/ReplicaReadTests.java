package io.github.shardedredis.replica;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.data.redis.RedisConnectionFailureException;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.core.Cursor;
import org.springframework.data.redis.core.RedisOperations;
import org.springframework.data.redis.core.ScanOptions;
import org.springframework.data.redis.core.SessionCallback;
import org.springframework.data.redis.core.script.RedisScript;
import org.springframework.util.unit.DataSize;
import redis.clients.jedis.args.ClientType;

import io.github.shardedredis.ShardedRedisTemplate;
import io.github.shardedredis.autoconfigure.Runners;
import io.github.shardedredis.connection.NearCacheOptions;
import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.shard.ReplicaStatus.State;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.topology.LayoutOptions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * Which commands a replica answers.
 */
class ReplicaReadTests extends ReplicaFixture {

	private final RedisServer primary = server();

	private final Follower replica = follower(this.primary);

	private App serving() {
		App app = app(HOUR, node("a", this.primary, this.replica));
		app.set("feed:1", "old");
		app.awaitReadFrom(this.replica, "feed:1", "old");
		return app;
	}

	@Test
	void loadIsSpreadOverTheReplicas() {
		Follower second = follower(this.primary);
		App app = app(HOUR, node("a", this.primary, this.replica, second));
		app.awaitStates("a", State.SERVING, State.SERVING);

		IntStream.range(0, 400).forEach((i) -> assertThat(app.get("feed:" + i)).isNull());

		assertThat(calls(this.primary, "get")).isZero();
		assertThat(List.of(this.replica, second))
			.allSatisfy((each) -> assertThat(calls(each.server(), "get")).isGreaterThan(100));
	}

	@Test
	void readsOfOneBatchShareTheCheckOfTheRecord() {
		App app = serving();
		List<String> keys = IntStream.range(0, 16).mapToObj((i) -> "feed:" + i).toList();
		app.redis().opsForValue().multiSet(keys.stream().collect(Collectors.toMap((key) -> key, (key) -> key)));
		keys.forEach((key) -> app.awaitReadFrom(this.replica, key, key));
		ExecutorService threads = Executors.newCachedThreadPool();
		closing(threads::shutdownNow);
		long onPrimary = calls(this.primary, "get") + calls(this.primary, "mget");

		eventually(() -> {
			CompletableFuture.allOf(keys.stream().map((key) -> CompletableFuture.runAsync(() -> {
				for (int i = 0; i < 50; i++) {
					assertThat(app.get(key)).isEqualTo(key);
					assertThat(app.redis().opsForValue().multiGet(List.of(key, key))).containsOnly(key);
				}
			}, threads)).toArray(CompletableFuture[]::new)).join();
			RedisServer server = this.replica.server();
			assertThat(calls(server, "hmget")).isLessThan(calls(server, "get") + calls(server, "mget"));
		});

		assertThat(calls(this.primary, "get") + calls(this.primary, "mget")).isEqualTo(onPrimary);
	}

	@Test
	void multiGetAndPipelinesReadTheReplicasOfAllShards() {
		RedisServer other = server();
		Follower ofOther = follower(other);
		App app = app(HOUR, node("a", this.primary, this.replica), node("b", other, ofOther));
		List<String> keys = IntStream.range(0, 20).mapToObj((i) -> "feed:" + i).toList();
		keys.forEach((key) -> app.set(key, key));
		Runnable multiGet = () -> assertThat(app.redis().opsForValue().multiGet(keys)).isEqualTo(keys);
		Runnable pipeline = () -> assertThat(pipeline(app, () -> keys.forEach(app::get))).isEqualTo(keys);

		for (Follower each : List.of(this.replica, ofOther)) {
			eventually(() -> assertThat(each.answers("mget", multiGet)).isTrue());
			assertThat(each.answers("get", pipeline)).isTrue();
		}

		ofOther.server().stop();
		multiGet.run();
		pipeline.run();
	}

	@Test
	void everythingElseStaysOnThePrimary() {
		App app = serving();
		ShardedRedisTemplate<String, String> redis = app.redis();
		this.replica.pause();
		on(this.primary, (client) -> {
			client.mset("feed:1", "new", "other", "new");
			client.sadd("feed:set", "new");
		});
		assertThat(app.get("feed:1")).isEqualTo("old");

		assertThat(app.get("other")).isEqualTo("new");
		assertThat(redis.opsForValue().multiGet(List.of("feed:1", "other"))).containsOnly("new");
		assertThat(pipeline(app, () -> {
			app.get("feed:1");
			app.set("other", "newer");
		})).startsWith("new");
		try (Cursor<String> members = redis.opsForSet().scan("feed:set", ScanOptions.NONE)) {
			assertThat(members.stream()).containsExactly("new");
		}
		try (RedisConnection named = app.factory().getConnection("a")) {
			assertThat(named.stringCommands().get(bytes("feed:1"))).isEqualTo(bytes("new"));
		}
		try (RedisConnection connection = app.factory().getConnection()) {
			connection.watch(bytes("other"));
			assertThat(connection.stringCommands().get(bytes("feed:1"))).isEqualTo(bytes("new"));
			connection.multi();
			connection.stringCommands().get(bytes("feed:1"));
			assertThat(connection.exec()).containsExactly((Object) bytes("new"));
		}
		assertThat(redis.execute(RedisScript.of("return redis.call('GET', KEYS[1])", String.class), List.of("feed:1")))
			.isEqualTo("new");
	}

	static Stream<Named<Consumer<App>>> writes() {
		String key = "feed:{t}1";
		return Stream.of(Named.of("command", (app) -> app.set(key, "new")),
				Named.of("pipeline", (app) -> pipeline(app, () -> app.set(key, "new"))),
				Named.of("transaction", (app) -> {
					try (RedisConnection connection = app.factory().getConnection()) {
						connection.multi();
						connection.stringCommands().set(bytes(key), bytes("new"));
						connection.exec();
					}
				}), Named.of("rename", (app) -> {
					app.set("source", "new");
					app.redis().rename("source", key);
				}), Named.of("script that builds the key", (app) -> app.redis()
					.execute(RedisScript.of("redis.call('SET', KEYS[1] .. '1', 'new')"), List.of("feed:{t}"))));
	}

	@ParameterizedTest
	@MethodSource("writes")
	void ownWriteIsNeverMissed(Consumer<App> write) {
		RedisServer other = server();
		Follower ofOther = follower(other);
		App app = app(HOUR, node("a", this.primary, this.replica), node("b", other, ofOther));
		String key = "feed:{t}1";
		Follower holder = app.factory().getRing().shardFor(key).name().equals("a") ? this.replica : ofOther;
		app.set(key, "old");
		app.awaitReadFrom(holder, key, "old");
		holder.pause();

		write.accept(app);

		assertThat(app.get(key)).isEqualTo("new");
		assertThat(app.redis().opsForValue().multiGet(List.of(key, key))).containsOnly("new");
		assertThat(pipeline(app, () -> app.get(key))).containsExactly("new");
		holder.link().cut();
		app.awaitReadFrom(holder, key, "new");
	}

	@Test
	void ownRenameAcrossShardsIsSeenOnBoth() {
		RedisServer other = server();
		Follower ofOther = follower(other);
		App app = app(HOUR, node("a", this.primary, this.replica), node("b", other, ofOther));
		String from = Runners.keyOn(app.factory().getRing(), "a", "feed:");
		String to = Runners.keyOn(app.factory().getRing(), "b", "feed:");
		app.set(from, "value");
		app.awaitReadFrom(this.replica, from, "value");
		app.awaitReadFrom(ofOther, to, null);
		this.replica.pause();
		ofOther.pause();

		app.redis().rename(from, to);

		assertThat(app.get(from)).isNull();
		assertThat(app.get(to)).isEqualTo("value");
	}

	@Test
	void expiredKeyIsAbsentBeforeThePrimaryDeletesIt() {
		App app = serving();
		app.redis().expire("feed:1", Duration.ofSeconds(3));
		eventually(() -> assertThat(this.replica.answers("get", () -> app.get("feed:1"))).isTrue());
		this.replica.pause();

		eventually(() -> assertThat(app.get("feed:1")).isNull());

		assertThat(app.redis().hasKey("feed:1")).isFalse();
		assertThat(app.redis().getExpire("feed:1")).isEqualTo(-2);
	}

	@Test
	void ownFlushIsNeverMissed() {
		App app = serving();
		this.replica.pause();

		try (RedisConnection connection = app.factory().getConnection()) {
			connection.serverCommands().flushDb();
		}

		assertThat(app.get("feed:1")).isNull();
	}

	@Test
	void replicaFillsNoNearCache() {
		ShardedRedisConnectionFactory factory = factory(LayoutOptions.DEFAULTS, node("a", this.primary, this.replica));
		factory.setNearCache(new NearCacheOptions(List.of("feed:near"), DataSize.ofMegabytes(1), HOUR));
		App app = app(HOUR, factory);
		app.awaitReadFrom(this.replica, "feed:1", null);
		this.replica.pause();

		on(this.primary, (client) -> client.mset("feed:near1", "new", "feed:near2", "new"));

		eventually(() -> assertThat(app.get("feed:near1")).isEqualTo("new"));
		assertThat(app.redis().opsForValue().multiGet(List.of("feed:near1", "feed:near2"))).containsOnly("new");
	}

	@Test
	void readThatAFullNearCacheTurnsAwayGoesToThePrimary() {
		ShardedRedisConnectionFactory factory = factory(LayoutOptions.DEFAULTS, node("a", this.primary, this.replica));
		factory.setNearCache(new NearCacheOptions(List.of("feed:near"), DataSize.ofMegabytes(1), HOUR));
		App app = app(HOUR, factory);
		app.awaitReadFrom(this.replica, "feed:1", null);
		this.replica.pause();
		for (int i = 0; i < 3000; i++) {
			app.get("feed:near-filler" + i);
		}

		on(this.primary, (client) -> client.set("feed:near", "new"));

		assertThat(app.get("feed:near")).isEqualTo("new");
	}

	@Test
	void restartedFactoryReadsReplicasAgainAndLeavesNoConnection() {
		App app = serving();

		app.factory().stop();
		assertThatExceptionOfType(RedisConnectionFailureException.class).isThrownBy(() -> app.get("feed:1"))
			.withMessageContaining("not running");
		eventually(() -> on(this.replica.server(),
				(client) -> assertThat(client.clientList(ClientType.NORMAL).lines()).hasSize(1)));
		app.factory().start();

		app.awaitReadFrom(this.replica, "feed:1", "old");
	}

	private static List<Object> pipeline(App app, Runnable commands) {
		return app.redis().executePipelined(new SessionCallback<Object>() {

			@Override
			public <K, V> Object execute(RedisOperations<K, V> operations) {
				commands.run();
				return null;
			}

		});
	}

	private static byte[] bytes(String text) {
		return text.getBytes(StandardCharsets.UTF_8);
	}

}
