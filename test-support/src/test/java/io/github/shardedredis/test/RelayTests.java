package io.github.shardedredis.test;

import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisConnectionException;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

@Timeout(60)
class RelayTests {

	@AutoClose
	private final RedisServer server = RedisServer.start();

	@AutoClose
	private final Relay relay = Relay.to(this.server);

	@AutoClose
	private final Jedis direct = this.server.client();

	@ParameterizedTest
	@ValueSource(ints = { 0, 5 })
	void largeValuesPassUnchanged(int delayMillis) {
		this.relay.delay(Duration.ofMillis(delayMillis));
		byte[] value = new byte[10_000_000];
		new Random(1).nextBytes(value);
		try (Jedis client = client()) {
			client.set(new byte[] { 1 }, value);
			assertThat(client.get(new byte[] { 1 })).isEqualTo(value);
		}
	}

	@Test
	void delayAppliesEachWay() throws IOException {
		this.relay.delay(Duration.ofMillis(50));
		try (Socket socket = connect()) {
			long start = System.nanoTime();
			assertPong(socket);
			assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(Duration.ofMillis(100));
		}
	}

	@Test
	void delayedRequestsDoNotWaitForEachOther() throws Exception {
		this.relay.delay(Duration.ofMillis(200));
		try (Socket socket = connect()) {
			// One after another these would take 80 seconds, past the test's timeout.
			StringBuilder replies = new StringBuilder();
			for (int count = 1; count <= 400; count++) {
				send(socket, "INCR n\r\n");
				replies.append(":").append(count).append("\r\n");
				Thread.sleep(1);
			}
			assertThat(read(socket, replies.length())).isEqualTo(replies.toString());
		}
	}

	@Test
	void carriesManyLinksAndForgetsClosedOnes() throws IOException {
		List<Socket> sockets = new ArrayList<>();
		for (int count = 0; count < 200; count++) {
			sockets.add(connect());
		}
		assertThat(this.relay.links()).isEqualTo(200);
		for (Socket socket : sockets) {
			assertPong(socket);
			socket.close();
		}
		await().until(() -> this.relay.links() == 0 && serverConnections() == 1);
	}

	@Test
	void cutClosesCurrentLinksOnly() throws IOException {
		try (Socket before = connect()) {
			this.relay.cut();
			assertThat(before.getInputStream().read()).isEqualTo(-1);
		}
		try (Socket after = connect()) {
			assertPong(after);
		}
	}

	@ParameterizedTest
	@ValueSource(ints = { 0, 5 })
	void cutAfterRequestRunsItOnceAndLosesItsReply(int delayMillis) {
		this.relay.delay(Duration.ofMillis(delayMillis));
		this.relay.cutAfterNextRequestContaining("zähler");
		try (Jedis client = client()) {
			assertThat(client.incr("other")).isOne();
			assertThatExceptionOfType(JedisConnectionException.class).isThrownBy(() -> client.incr("zähler"));
		}
		assertThat(this.direct.get("zähler")).isEqualTo("1");
		try (Jedis client = client()) {
			assertThat(client.incr("zähler")).isEqualTo(2);
		}
	}

	@Test
	void cutAfterRequestFindsTextSplitOverTwoWrites() throws IOException {
		this.relay.cutAfterNextRequestContaining("INCR");
		try (Socket socket = connect()) {
			send(socket, "PING\r\nIN");
			assertThat(read(socket, 7)).isEqualTo("+PONG\r\n");
			send(socket, "CR n\r\n");
			assertThat(socket.getInputStream().read()).isEqualTo(-1);
		}
		assertThat(this.direct.get("n")).isEqualTo("1");
	}

	@Test
	void cutAfterRequestForwardsAllOfALargeOne() {
		this.relay.cutAfterNextRequestContaining("large");
		try (Jedis client = client()) {
			assertThatExceptionOfType(JedisConnectionException.class)
				.isThrownBy(() -> client.set("large", "x".repeat(2_000_000)));
		}
		assertThat(this.direct.strlen("large")).isEqualTo(2_000_000);
	}

	@Test
	void droppedLinkSwallowsRequestsAndHidesTheServersDeath() throws IOException {
		try (Socket dropped = connect()) {
			assertPong(dropped);
			this.relay.drop();
			send(dropped, "INCR n\r\n");
			try (Jedis fresh = client()) {
				assertThat(fresh.get("n")).isNull();
			}
			this.server.stop();
			dropped.setSoTimeout(100);
			assertThatExceptionOfType(SocketTimeoutException.class).isThrownBy(dropped.getInputStream()::read);
		}
		await().until(() -> this.relay.links() == 0);
	}

	@Test
	void largeWriteBlocksUntilReadingResumes() throws Exception {
		try (Socket socket = connect()) {
			this.relay.stopReading();
			String value = "x".repeat(16_000_000);
			CompletableFuture<Void> write = CompletableFuture
				.runAsync(() -> send(socket, "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$16000000\r\n" + value + "\r\n"));
			assertThatExceptionOfType(TimeoutException.class).isThrownBy(() -> write.get(300, TimeUnit.MILLISECONDS));
			this.relay.resume();
			assertThat(read(socket, 5)).isEqualTo("+OK\r\n");
			assertThat(this.direct.strlen("k")).isEqualTo(value.length());
		}
	}

	@Test
	void delayedReplyArrivesBeforeTheServersClose() throws IOException {
		this.relay.delay(Duration.ofMillis(10));
		try (Socket socket = connect()) {
			send(socket, "QUIT\r\n");
			assertThat(socket.getInputStream().readAllBytes()).asString().isEqualTo("+OK\r\n");
		}
	}

	@Test
	void linksCloseWhileTheServerIsDownAndWorkWhenItIsBack() throws IOException {
		this.server.stop();
		try (Socket socket = connect()) {
			assertThat(socket.getInputStream().read()).isEqualTo(-1);
		}
		this.server.restart();
		try (Socket socket = connect()) {
			assertPong(socket);
		}
	}

	@Test
	void closeEndsLinksAndFreesThePort() throws IOException {
		try (Socket socket = connect()) {
			assertPong(socket);
			this.relay.close();
			assertThat(socket.getInputStream().read()).isEqualTo(-1);
		}
		assertThatExceptionOfType(IOException.class).isThrownBy(this::connect);
		assertThatIllegalStateException().isThrownBy(this.relay::cut).withMessageContaining("closed");
	}

	@Test
	void refusesBadArguments() {
		assertThatIllegalArgumentException().isThrownBy(() -> Relay.to("0.0.0.0", this.server.port()))
			.withMessageContaining("loopback");
		assertThatIllegalArgumentException().isThrownBy(() -> this.relay.delay(Duration.ofMillis(-1)));
		assertThatIllegalArgumentException().isThrownBy(() -> this.relay.cutAfterNextRequestContaining(""));
	}

	private long serverConnections() {
		return this.direct.clientList().lines().count();
	}

	private Jedis client() {
		return new Jedis(this.relay.host(), this.relay.port(), 30_000);
	}

	private Socket connect() throws IOException {
		Socket socket = new Socket(this.relay.host(), this.relay.port());
		socket.setTcpNoDelay(true);
		socket.setSoTimeout(30_000);
		return socket;
	}

	private static ConditionFactory await() {
		return Awaitility.await().pollInterval(Duration.ofMillis(5)).atMost(Duration.ofSeconds(30));
	}

	private static void assertPong(Socket socket) throws IOException {
		send(socket, "PING\r\n");
		assertThat(read(socket, 7)).isEqualTo("+PONG\r\n");
	}

	private static void send(Socket socket, String text) {
		try {
			socket.getOutputStream().write(text.getBytes(StandardCharsets.UTF_8));
		}
		catch (IOException ex) {
			throw new AssertionError(ex);
		}
	}

	private static String read(Socket socket, int length) throws IOException {
		return new String(socket.getInputStream().readNBytes(length), StandardCharsets.UTF_8);
	}

}
