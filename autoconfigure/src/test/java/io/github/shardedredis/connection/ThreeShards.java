package io.github.shardedredis.connection;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.springframework.dao.InvalidDataAccessApiUsageException;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.core.RedisCallback;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.Instance;
import io.github.shardedredis.ShardedRedisTemplate;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardOptions;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.test.RedisShards;
import io.github.shardedredis.test.Relay;

import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

/**
 * Three servers for a test class, emptied for each test, with a key on each.
 */
@Timeout(180)
abstract class ThreeShards {

	static final Duration PATIENCE = Duration.ofSeconds(60);

	static RedisShards shards;

	private final Deque<AutoCloseable> opened = new ArrayDeque<>();

	final ExecutorService threads = Executors.newCachedThreadPool();

	Instance instance;

	ShardedRedisTemplate<String, String> redis;

	/** A key on {@code shard-0}. */
	String a;

	/** A key on {@code shard-1}. */
	String b;

	/** A key on {@code shard-2}. */
	String c;

	@BeforeAll
	static void startServers() {
		shards = RedisShards.start(3);
	}

	@AfterAll
	static void stopServers() {
		shards.close();
	}

	@BeforeEach
	void connect() {
		shards.flushAll();
		use(Instance.of(shards.servers()));
		this.a = this.instance.keyOn("shard-0", "a");
		this.b = this.instance.keyOn("shard-1", "b");
		this.c = this.instance.keyOn("shard-2", "c");
	}

	@AfterEach
	void disconnect() throws Exception {
		this.threads.shutdownNow();
		this.instance.close();
		for (AutoCloseable resource : this.opened) {
			resource.close();
		}
	}

	/** Replaces the instance that the test talks to. */
	void use(Instance replacement) {
		if (this.instance != null) {
			this.instance.close();
		}
		this.instance = replacement.start();
		this.redis = replacement.template();
	}

	void usePoolsOfOne(boolean autoPipelining) {
		use(Instance.of(shards.servers())
			.options(new ShardOptions(autoPipelining, true, 1, 16, Duration.ofSeconds(20))));
	}

	/** Reaches one shard through a relay from now on. */
	Relay relay(int shard) {
		Relay relay = closing(Relay.to(shards.get(shard)));
		Instance relayed = new Instance();
		for (int i = 0; i < 3; i++) {
			relayed.node(Shard.named("shard-" + i, 1), relay.host(),
					(i == shard) ? relay.port() : shards.get(i).port());
		}
		use(relayed);
		return relay;
	}

	/** Makes a shard unreachable, once the instance has been in touch with all. */
	void takeDown(int shard) {
		Relay relay = relay(shard);
		call(RedisConnection::ping);
		relay.close();
		await().atMost(PATIENCE)
			.until(() -> catchThrowable(() -> this.redis.executeOnShard("shard-" + shard,
					RedisConnection::ping)) instanceof ShardUnavailableException failure
					&& !failure.isOutcomeUnknown());
	}

	Jedis server(int shard) {
		return closing(shards.get(shard).client());
	}

	<T extends AutoCloseable> T closing(T resource) {
		this.opened.push(resource);
		return resource;
	}

	<T> T call(RedisCallback<T> callback) {
		return this.redis.execute(callback);
	}

	Object raw(String command, String... arguments) {
		return call((connection) -> raw(connection, command, arguments));
	}

	static Object raw(RedisConnection connection, String command, String... arguments) {
		return SafeEncoder.encodeObject(connection.execute(command, SafeEncoder.encodeMany(arguments)));
	}

	static AbstractThrowableAssert<?, ?> assertRefused(ThrowableAssert.ThrowingCallable call) {
		return assertThatThrownBy(call).isInstanceOf(InvalidDataAccessApiUsageException.class);
	}

	static Map<String, String> values(int count) {
		return IntStream.range(0, count).boxed().collect(Collectors.toMap((i) -> "k" + i, (i) -> "v" + i));
	}

}
