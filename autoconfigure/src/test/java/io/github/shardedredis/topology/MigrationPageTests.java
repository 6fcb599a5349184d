package io.github.shardedredis.topology;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.core.env.PropertySource;
import org.springframework.core.io.ByteArrayResource;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.ShardedRedisTemplate;
import io.github.shardedredis.autoconfigure.ManualPage;
import io.github.shardedredis.autoconfigure.Runners;
import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.ring.KeyHash;
import io.github.shardedredis.ring.LegacyJedis;
import io.github.shardedredis.ring.Placement;
import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Starts an application from each example of {@code docs/migration.md}.
 */
class MigrationPageTests extends OnServers {

	private static final List<String> TAGGED = KEYS.stream().map((key) -> "{" + key + "}:cart").toList();

	@Test
	void shardedJedisExampleFindsItsKeys() throws IOException {
		try (LegacyJedis.Client legacy = LegacyJedis.V2_9_0.open(legacyNodes("a=0*2 b=1"), KeyHash.MURMUR, true)) {
			TAGGED.forEach((key) -> legacy.set(key, key));
		}
		assertFindsKeys(example("placement: jedis-2"));
	}

	@Test
	void jedisShardingExampleFindsTheKeysOfUnnamedNodes() throws IOException {
		try (LegacyJedis.Client legacy = LegacyJedis.V3_10_0.open(legacyNodes("=0 =1"))) {
			TAGGED.forEach((key) -> legacy.set(key, key));
		}
		assertFindsKeys(example("placement: jedis-3"));
	}

	/** The placement's test vectors stand in for the Python library. */
	@Test
	void hashRingExampleFindsTheKeysOfItsPlacement() throws IOException {
		Instance writer = start(
				nodes("cache-a=0*3 cache-b=1").ring(placed(Placement.HASH_RING)).layout(LayoutOptions.UNRECORDED));
		TAGGED.forEach((key) -> writer.template().opsForValue().set(key, key));
		assertFindsKeys(example("placement: hash-ring"));
	}

	@Test
	void twemproxyExampleFindsItsKeys(@TempDir Path directory) throws IOException {
		try (Twemproxy proxy = new Twemproxy(example("listen:"), directory); Jedis client = proxy.client()) {
			TAGGED.forEach((key) -> client.set(key, key));
		}
		assertFindsKeys(example("placement: twemproxy"));
	}

	/** Returns an example with this test's servers in the place of its own. */
	private static String example(String containing) {
		String yaml = ManualPage.of("migration.md")
			.blocks("yaml")
			.stream()
			.filter((block) -> block.contains(containing))
			.findFirst()
			.orElseThrow();
		String local = Pattern.compile("10\\.0\\.0\\.(\\d)(:|, port: )6379").matcher(yaml).replaceAll((address) -> {
			RedisServer server = server(Integer.parseInt(address.group(1)) - 1);
			return server.host() + address.group(2) + server.port();
		});
		assertThat(local).doesNotContain("10.0.0.");
		return local;
	}

	private static void assertFindsKeys(String yaml) throws IOException {
		PropertySource<?> source = new YamlPropertySourceLoader()
			.load("example", new ByteArrayResource(yaml.getBytes(StandardCharsets.UTF_8)))
			.get(0);
		Runners.plain()
			.withPropertyValues("sharded.redis.timeout=20s")
			.withInitializer((context) -> context.getEnvironment().getPropertySources().addLast(source))
			.run((context) -> {
				ShardedRedisConnectionFactory factory = context.getBean(ShardedRedisConnectionFactory.class);
				assertThat(factory.getLayoutStatus().reshardPending()).isFalse();
				assertThat(ShardedRedisTemplate.ofStrings(factory).opsForValue().multiGet(TAGGED)).isEqualTo(TAGGED);
			});
	}

}
