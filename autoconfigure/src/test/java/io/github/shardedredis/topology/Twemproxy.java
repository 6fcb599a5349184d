package io.github.shardedredis.topology;

import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;

import org.awaitility.Awaitility;
import redis.clients.jedis.ClientSetInfoConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * A real twemproxy. Without one a test is skipped, except in CI.
 */
final class Twemproxy implements AutoCloseable {

	private final int port = RedisServer.freePort();

	private final Process process;

	/** Takes the configuration of one pool, and replaces its {@code listen} address. */
	Twemproxy(String configuration, Path directory) throws IOException {
		String program = Stream.of((System.getenv("PATH") + ":/usr/sbin").split(":"))
			.map((folder) -> Path.of(folder, "nutcracker"))
			.filter(Files::isExecutable)
			.map(Path::toString)
			.findFirst()
			.orElse(null);
		assumeTrue(program != null || System.getenv("CI") != null, "nutcracker is not installed");
		assertThat(program).as("nutcracker, which CI must install").isNotNull();
		Path file = Files.writeString(directory.resolve("nutcracker.yml"),
				configuration.replaceAll("listen: .*", "listen: 127.0.0.1:" + this.port));
		this.process = new ProcessBuilder(program, "--conf-file", file.toString(), "--stats-addr", "127.0.0.1",
				"--stats-port", String.valueOf(RedisServer.freePort()))
			.redirectError(ProcessBuilder.Redirect.DISCARD)
			.start();
	}

	Jedis client() {
		Awaitility.await()
			.atMost(Duration.ofSeconds(60))
			.failFast("nutcracker has ended", () -> !this.process.isAlive())
			.ignoreException(ConnectException.class)
			.untilAsserted(() -> new Socket("127.0.0.1", this.port).close());
		// twemproxy hangs up on HELLO and CLIENT SETINFO.
		return new Jedis("127.0.0.1", this.port,
				DefaultJedisClientConfig.builder()
					.serverDefaultProtocol()
					.clientSetInfoConfig(ClientSetInfoConfig.DISABLED)
					.timeoutMillis(20_000)
					.build());
	}

	@Override
	public void close() {
		this.process.destroyForcibly().onExit().join();
	}

}
