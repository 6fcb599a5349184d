package io.github.shardedredis.test;

import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.Base64;

import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

@Timeout(120)
class RedisServerTests {

	private static final Path JDK_TOOLS = Path.of(System.getProperty("java.home"), "bin");

	@Test
	void restartKeepsThePortAndOnlyWhatWasSaved() {
		try (RedisServer server = RedisServer.start()) {
			try (Jedis client = server.client()) {
				client.set("saved", "1");
				client.save();
				client.set("unsaved", "1");
			}
			server.stop();
			assertThatExceptionOfType(JedisConnectionException.class).isThrownBy(() -> ping(server));
			server.restart();
			try (Jedis client = server.client()) {
				assertThat(client.keys("*")).containsExactly("saved");
			}
		}
	}

	@Test
	void restartBringsBackAServerThatIsFrozenOrShutItselfDown() {
		try (RedisServer server = RedisServer.start()) {
			server.freeze();
			server.restart();
			try (Jedis client = server.client()) {
				client.shutdown();
			}
			server.restart();
			assertThat(ping(server)).isEqualTo("PONG");
		}
	}

	@Test
	void frozenServerAnswersOnlyAfterThaw() throws IOException {
		try (RedisServer server = RedisServer.start(); Socket socket = new Socket(server.host(), server.port())) {
			server.freeze();
			socket.getOutputStream().write("PING\r\n".getBytes(StandardCharsets.UTF_8));
			socket.setSoTimeout(100);
			assertThatExceptionOfType(SocketTimeoutException.class).isThrownBy(socket.getInputStream()::read);
			server.thaw();
			socket.setSoTimeout(30_000);
			assertThat(socket.getInputStream().readNBytes(5)).asString().isEqualTo("+PONG");
		}
	}

	@Test
	void closeEndsAFrozenServerForGood() {
		RedisServer server = RedisServer.start();
		server.freeze();
		server.close();
		server.close();
		assertThatExceptionOfType(JedisConnectionException.class).isThrownBy(() -> ping(server));
		assertThat(server.directory()).doesNotExist();
		assertThatIllegalStateException().isThrownBy(server::restart).withMessageContaining("closed");
		assertThatIllegalStateException().isThrownBy(server::freeze).withMessageContaining("stopped");
	}

	@Test
	void frozenServerEndsWhenItsJvmIsKilled() throws IOException {
		Process jvm = new ProcessBuilder(JDK_TOOLS.resolve("java").toString(), "-XX:TieredStopAtLevel=1", "-cp",
				System.getProperty("java.class.path"), FrozenServerOwner.class.getName())
			.redirectErrorStream(true)
			.start();
		int port;
		try {
			port = Integer
				.parseInt(jvm.inputReader().lines().filter((line) -> line.matches("\\d+")).findFirst().orElseThrow());
			assertThat(connectionFailure(port)).isNull();
		}
		finally {
			jvm.destroyForcibly();
		}
		await().atMost(Duration.ofSeconds(60)).until(() -> connectionFailure(port) instanceof ConnectException);
	}

	@ParameterizedTest
	@CsvSource({ "--requirepass, 'it''s $a secret', NOAUTH", "--user, default off, NOAUTH",
			"--cluster-enabled, yes, CLUSTERDOWN" })
	void startsAServerThatRefusesCommands(String option, String value, String error) {
		String[] arguments = option.equals("--user") ? (option + " " + value).split(" ")
				: new String[] { option, value };
		try (RedisServer server = RedisServer.start(arguments); Jedis client = server.client()) {
			assertThatExceptionOfType(JedisDataException.class).isThrownBy(() -> client.get("key"))
				.withMessageContaining(error);
		}
	}

	@Test
	void startsWhateverTheArgumentsSayAboutLogging() {
		try (RedisServer server = RedisServer.start("--loglevel", "warning", "--logfile", "other.log")) {
			assertThat(ping(server)).isEqualTo("PONG");
		}
	}

	@Test
	void badArgumentFailsWithTheServersLog() {
		assertThatIllegalStateException().isThrownBy(() -> RedisServer.start("--no-such-option", "1"))
			.withMessageContaining("no-such-option");
	}

	@Test
	void restartSaysSoWhenAnotherProgramTookThePort() throws IOException {
		try (RedisServer server = RedisServer.start(); ServerSocket other = new ServerSocket()) {
			server.stop();
			other.bind(new InetSocketAddress(server.host(), server.port()));
			assertThatIllegalStateException().isThrownBy(server::restart).withMessageContaining("in use");
		}
	}

	@Test
	void freePortIsUnusedAndReserved() {
		int port = RedisServer.freePort();
		assertThat(connectionFailure(port)).isInstanceOf(ConnectException.class);
		assertThatExceptionOfType(BindException.class)
			.isThrownBy(() -> new DatagramSocket(new InetSocketAddress("127.0.0.1", port)).close());
	}

	@Test
	void sentinelKnowsItsMasterAcrossARestart() {
		try (RedisServer master = RedisServer.start();
				RedisServer sentinel = RedisServer
					.startSentinel("sentinel monitor a " + master.host() + " " + master.port() + " 1")) {
			sentinel.restart();
			try (Jedis client = sentinel.client()) {
				assertThat(String.join(":", client.sentinelGetMasterAddrByName("a"))).isEqualTo(master.address());
			}
		}
	}

	@Test
	void tlsServerSpeaksOnlyTls(@TempDir Path directory) throws Exception {
		KeyStore keys = selfSignedKey(directory);
		Path certificate = writePem(directory, "CERTIFICATE", keys.getCertificate("mykey").getEncoded());
		Path key = writePem(directory, "PRIVATE KEY", keys.getKey("mykey", "secret".toCharArray()).getEncoded());
		TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
		trust.init(keys);
		SSLContext tls = SSLContext.getInstance("TLS");
		tls.init(null, trust.getTrustManagers(), null);
		try (RedisServer server = RedisServer.startTls("--tls-cert-file", certificate.toString(), "--tls-key-file",
				key.toString(), "--tls-auth-clients", "no");
				Socket socket = tls.getSocketFactory().createSocket(server.host(), server.port())) {
			socket.getOutputStream().write("PING\r\n".getBytes(StandardCharsets.UTF_8));
			assertThat(socket.getInputStream().readNBytes(5)).asString().isEqualTo("+PONG");
			assertThatExceptionOfType(JedisConnectionException.class).isThrownBy(() -> ping(server));
		}
	}

	static String ping(RedisServer server) {
		try (Jedis client = server.client()) {
			return client.ping();
		}
	}

	private static Throwable connectionFailure(int port) {
		return catchThrowable(() -> new Socket("127.0.0.1", port).close());
	}

	private static KeyStore selfSignedKey(Path directory) throws Exception {
		Path store = directory.resolve("keys.p12");
		Process keytool = new ProcessBuilder(JDK_TOOLS.resolve("keytool").toString(), "-genkeypair", "-keyalg", "EC",
				"-dname", "CN=localhost", "-storepass", "secret", "-keystore", store.toString())
			.start();
		assertThat(keytool.waitFor()).isZero();
		return KeyStore.getInstance(store.toFile(), "secret".toCharArray());
	}

	private static Path writePem(Path directory, String type, byte[] content) throws IOException {
		return Files.writeString(directory.resolve(type + ".pem"), "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
			.formatted(type, Base64.getMimeEncoder().encodeToString(content)));
	}

	static class FrozenServerOwner {

		public static void main(String[] args) throws InterruptedException {
			RedisServer server = RedisServer.start();
			server.freeze();
			System.out.println(server.port());
			Thread.sleep(Duration.ofMinutes(2).toMillis());
		}

	}

}
