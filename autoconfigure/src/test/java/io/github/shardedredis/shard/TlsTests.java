package io.github.shardedredis.shard;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Future;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManagerFactory;

import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.DefaultJedisClientConfig;

import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * A shard that speaks TLS and asks for a client certificate.
 */
@SuppressWarnings("deprecation")
class TlsTests extends AbstractFaultTests {

	private static final char[] STORE_PASSWORD = "changeit".toCharArray();

	@TempDir
	static Path directory;

	private static KeyStore store;

	@BeforeAll
	static void createCertificates() throws Exception {
		createCertificate("right", "127.0.0.1");
		createCertificate("wrong", "127.0.0.9");
	}

	private static void createCertificate(String name, String host) throws Exception {
		Path file = directory.resolve("store.p12");
		Process keytool = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
				"-J-XX:TieredStopAtLevel=1", "-genkeypair", "-alias", name, "-keyalg", "EC", "-dname", "CN=" + name,
				"-ext", "san=ip:" + host, "-startdate", "-1d", "-keystore", file.toString(), "-storepass",
				new String(STORE_PASSWORD))
			.redirectErrorStream(true)
			.start();
		String output = new String(keytool.getInputStream().readAllBytes());
		assertThat(keytool.waitFor()).as(output).isZero();
		store = KeyStore.getInstance(file.toFile(), STORE_PASSWORD);
		Files.writeString(directory.resolve(name + ".key"),
				pem("PRIVATE KEY", store.getKey(name, STORE_PASSWORD).getEncoded()));
		Files.writeString(directory.resolve(name + ".crt"),
				pem("CERTIFICATE", store.getCertificate(name).getEncoded()));
	}

	private static String pem(String type, byte[] content) {
		return "-----BEGIN %s-----\n%s\n-----END %1$s-----\n".formatted(type,
				Base64.getMimeEncoder().encodeToString(content));
	}

	private RedisServer serverWith(String certificate, String... more) {
		return closing(RedisServer.startTls(Stream
			.concat(Stream.of("--tls-cert-file", directory.resolve(certificate + ".crt").toString(), "--tls-key-file",
					directory.resolve(certificate + ".key").toString(), "--tls-ca-cert-file",
					directory.resolve("right.crt").toString(), "--requirepass", PASSWORD), Stream.of(more))
			.toArray(String[]::new)));
	}

	/** Trusts both certificates. */
	private static BiConsumer<String, DefaultJedisClientConfig.Builder> tls(boolean clientCertificate)
			throws Exception {
		TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
		trust.init(store);
		KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
		keys.init(store, STORE_PASSWORD);
		SSLContext context = SSLContext.getInstance("TLS");
		context.init(clientCertificate ? keys.getKeyManagers() : null, trust.getTrustManagers(), null);
		return sick((builder) -> builder.ssl(true).sslSocketFactory(context.getSocketFactory()).password(PASSWORD));
	}

	@ParameterizedTest
	@ValueSource(strings = { "TLSv1.2", "TLSv1.3" })
	void everyKindOfConnectionWorksWithAClientCertificate(String protocol) throws Exception {
		RedisServer server = serverWith("right", "--tls-protocols", protocol);
		startServing(pair(server).client(tls(true)));
		try (Load load = new Load(Thread::new, 16, (id) -> {
			String key = "{" + this.sickKey + "}" + id;
			String value = id + LARGE.substring(0, id * id * 800);
			this.values.set(key, value);
			assertThat(value.equals(this.values.get(key))).isTrue();
		})) {
			load.awaitSteps(100);
		}
		String list = "{" + this.sickKey + "}list";
		Future<String> pop = inBackground(() -> this.redis.opsForList().leftPop(list, Duration.ZERO));
		Queue<String> bodies = subscribe("news");
		awaitDelivery("news", bodies, "before");
		this.redis.opsForList().rightPush(list, "element");
		assertThat(pop.get()).isEqualTo("element");
		server.restart();
		awaitDelivery("news", bodies, "after");
	}

	@Test
	void timeoutsHoldForReadsAndWrites() throws Exception {
		RedisServer server = serverWith("right");
		startServing(pair(server).client(tls(true)).client(shortTimeout()).options(options(false, false)));
		for (String value : List.of("small", "x".repeat(24_000_000))) {
			eventually(() -> {
				server.thaw();
				this.values.get(this.sickKey);
				server.freeze();
				assertThat(unavailable(() -> this.values.setIfAbsent(this.sickKey, value))).rootCause()
					.hasMessageStartingWith(value.equals("small") ? "no reply within" : "it read nothing");
			});
		}
		server.thaw();
		awaitSickValue(SICK);
	}

	@Test
	void clientWithoutACertificateIsRefused() throws Exception {
		start(pair(serverWith("right")).client(tls(false)));
		unavailable(() -> this.values.get(this.sickKey));
		assertThat(status(SICK).state()).isEqualTo(ShardState.DOWN);
	}

	@ParameterizedTest
	@ValueSource(booleans = { false, true })
	void certificateForAnotherHostIsRefused(boolean protocolsChosen) throws Exception {
		SSLParameters parameters = protocolsChosen ? new SSLParameters(null, new String[] { "TLSv1.3" }) : null;
		start(pair(serverWith("wrong")).client(tls(true)).client(sick((builder) -> builder.sslParameters(parameters))));
		assertThat(unavailable(() -> this.values.get(this.sickKey)))
			.hasMessageContaining("No subject alternative names matching");
	}

	@Test
	void hostNameCheckCanBeSwitchedOff() throws Exception {
		SSLParameters parameters = new SSLParameters();
		parameters.setEndpointIdentificationAlgorithm("");
		start(pair(serverWith("wrong")).client(tls(true)).client(sick((builder) -> builder.sslParameters(parameters))));
		assertThat(this.values.get(this.sickKey)).isNull();
	}

	/** Under TLS, a full server can only close the new connection. */
	@Test
	void fullServerKeepsServingItsOpenConnections() throws Exception {
		startServing(pair(serverWith("right")).client(tls(true)));
		this.redis.executeOnShard(SICK, (connection) -> {
			connection.serverCommands().setConfig("maxclients", "1");
			return null;
		});
		assertThat(unavailable(() -> this.values.set(this.sickKey, LARGE)).isOutcomeUnknown()).isFalse();
		assertThat(this.values.get(this.sickKey)).isEqualTo(SICK);
		assertThat(stateLines()).isEmpty();
	}

}
