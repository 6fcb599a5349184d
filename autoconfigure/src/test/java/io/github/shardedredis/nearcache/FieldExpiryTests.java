package io.github.shardedredis.nearcache;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.data.redis.core.HashOperations;
import org.springframework.util.unit.DataSize;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Capabilities;
import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

/**
 * Hash fields with a TTL of their own, on the servers that have them.
 */
class FieldExpiryTests {

	private static final int MORE_THAN_LUA_UNPACKS = 9000;

	private static final long BRIEF_MILLIS = 4000;

	private static final long LONG_MILLIS = 600_000;

	@AutoClose
	private final RedisServer server = RedisServer.start();

	@AutoClose
	private final Jedis other = this.server.client();

	@Test
	void servesNoFieldAfterItsTimeToLive() throws InterruptedException {
		assumeThat(Capabilities.knows(this.other, "HPTTL")).as("HPTTL").isTrue();
		try (Gate gate = new Gate(this.server.address());
				CachingInstance instance = new CachingInstance(List.of(gate.address()), DataSize.ofMegabytes(64),
						Duration.ofHours(1), Duration.ofSeconds(20))) {
			HashOperations<String, String, String> hashes = instance.template().opsForHash();
			// A key for each read, since an answer that expires takes its key's others
			// along.
			Map<String, Predicate<String>> findings = Map.of("c:hget", (key) -> hashes.get(key, "brief") != null,
					"c:hexists", (key) -> hashes.hasKey(key, "brief"), "c:hstrlen",
					(key) -> hashes.lengthOfValue(key, "brief") > 0, "c:hmget",
					(key) -> hashes.multiGet(key, List.of("f1", "brief")).contains("gone"), "c:hgetall",
					(key) -> hashes.entries(key).containsKey("brief"), "c:hkeys",
					(key) -> hashes.keys(key).contains("brief"), "c:hvals",
					(key) -> hashes.values(key).contains("gone"), "c:key", (key) -> hashes.hasKey(key, "brief"));
			instance.cached("c:warm");
			gate.holdInvalidations();
			this.other.hset("c:hgetall",
					IntStream.range(0, MORE_THAN_LUA_UNPACKS)
						.boxed()
						.collect(Collectors.toMap((i) -> "f" + i, (i) -> "v")));
			findings.keySet().forEach((key) -> this.other.hset(key, Map.of("f1", "v", "brief", "gone")));
			findings.forEach((key, finds) -> {
				boolean keyGoesFirst = key.equals("c:key");
				this.other.pexpire(key, keyGoesFirst ? BRIEF_MILLIS : LONG_MILLIS);
				this.other.hpexpire(key, keyGoesFirst ? LONG_MILLIS : BRIEF_MILLIS, "brief");
				assertThat(instance.cached(() -> finds.test(key))).as(key).isTrue();
			});
			Thread.sleep(BRIEF_MILLIS + 2);
			assertThat(findings.keySet()).noneMatch((key) -> findings.get(key).test(key));
		}
	}

	@Test
	void hashesAreReadDirectlyIfTheirTimesToLiveAreDenied() {
		assumeThat(Capabilities.knows(this.other, "HPTTL")).as("HPTTL").isTrue();
		this.other.hset("c:hash", "a", "1");
		this.other.aclSetUser("default", "-hpttl");
		try (CachingInstance instance = CachingInstance.on(Duration.ofHours(1), this.server.address())) {
			instance.cached("c:warm");
			long hits = instance.count("hits");
			for (int i = 0; i < 20; i++) {
				assertThat(instance.template().opsForHash().get("c:hash", "a")).isEqualTo("1");
			}
			assertThat(instance.count("hits")).isEqualTo(hits);
		}
	}

}
