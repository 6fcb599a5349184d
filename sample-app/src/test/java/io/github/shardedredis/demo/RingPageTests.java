package io.github.shardedredis.demo;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.springframework.mock.web.MockFilterChain;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;

import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

@Timeout(600)
class RingPageTests {

	private static DemoProcess demo;

	private static String origin;

	@BeforeAll
	static void serve(@TempDir Path directory) throws IOException {
		demo = new DemoProcess(directory, Map.of(), "--serve", "--keys=400");
		origin = demo.awaitOutput("(http://127.0.0.1:\\d+)/").group(1);
	}

	@AfterAll
	static void interruptionStopsEveryServerEvenAFrozenOne() throws Exception {
		try (DemoProcess running = demo) {
			assertThat(post("/demo/shards/a/freeze", origin).statusCode()).isEqualTo(204);
			List<ProcessHandle> servers = running.descendants();
			running.interrupt();
			assertThat(running.output()).containsSubsequence("none lost", "The servers are stopped");
			assertThat(servers).noneMatch(ProcessHandle::isAlive);
		}
	}

	@Test
	void aVisitorLooksUpKeysAndAddsFreezesAndDrainsShardsWithNothingLost() throws IOException {
		try (Browser browser = new Browser()) {
			browser.driver().get(origin);
			browser.awaitText("#members", "keys on 3 shards");
			browser.awaitText("[data-shard=a] .rate", "[1-9][\\d,]*");
			looksUpAKeyAndShowsItAsText(browser);
			addsAShard(browser);
			freezesAShard(browser);
			drainsAShard(browser);
			assertThat(browser.number("#verified")).isPositive();
			assertThat(browser.number("#lost")).isZero();
			// The browser logs script errors, and each load that the page's policy
			// blocks.
			assertThat(browser.driver().manage().logs().get("browser").getAll()).isEmpty();
		}
	}

	private static void looksUpAKeyAndShowsItAsText(Browser browser) {
		String key = "{<b>1</b>} a&b+c#%20,\"é";
		HashRing ring = HashRing.of(Stream.of("a", "b", "c").map((name) -> Shard.named(name, 1)).toList());
		browser.find("#key").sendKeys(key);
		browser.awaitText("#answer-key", Pattern.quote(key));
		assertThat(browser.find("#answer-shard").getText()).isEqualTo(ring.shardFor(key).name());
		assertThat(browser.find("#answer-tag").getText()).isEqualTo("<b>1</b>");
		assertThat(browser.driver().findElements(By.cssSelector("#answer code *"))).isEmpty();
	}

	private static void addsAShard(Browser browser) {
		browser.press("Add shard d");
		browser.find("button[aria-label='Drain shard d']:enabled");
		browser.awaitText("[data-shard=d] .share", "2[45]\\.\\d %");
		browser.awaitText("#total", "400");
		assertThat(browser.number("[data-shard=d] .keys")).isBetween(70L, 130L);
	}

	private static void freezesAShard(Browser browser) {
		browser.press("Freeze shard b");
		browser.awaitText("[data-shard=b] .health", "down");
		browser.awaitText("#failed", "[1-9][\\d,]*");
		long verified = browser.number("#verified");
		await().atMost(DemoProcess.PATIENCE).until(() -> browser.number("#verified") > verified);
		browser.press("Thaw shard b");
		browser.awaitText("[data-shard=b] .health", "up");
	}

	private static void drainsAShard(Browser browser) {
		browser.press("Drain shard a");
		browser.find("button[aria-label='Add shard a']:enabled");
		browser.awaitText("[data-shard=a] .keys", "0");
		browser.awaitText("#total", "400");
	}

	@Test
	void onlyThePageItselfCanPressAButton() throws Exception {
		for (String other : List.of("http://127.0.0.1:" + RedisServer.freePort(), "null", "")) {
			assertThat(post("/demo/shards/e/freeze", other).statusCode()).as(other).isEqualTo(403);
		}
		HttpResponse<String> state = send(request("/demo/state"));
		assertThat(state.body()).contains("\"frozen\":[]");
		assertThat(send(request("/")).headers().firstValue("Content-Security-Policy").orElseThrow())
			.contains("default-src 'self'", "frame-ancestors 'none'");
	}

	@Test
	void answersUnderNoOtherHostName() throws Exception {
		MockHttpServletRequest request = new MockHttpServletRequest("POST", "/demo/shards/e/freeze");
		request.addHeader("Host", "other.test");
		request.addHeader("Origin", "http://other.test");
		MockHttpServletResponse response = new MockHttpServletResponse();
		MockFilterChain chain = new MockFilterChain();
		new SameOriginFilter().doFilter(request, response, chain);
		assertThat(response.getStatus()).isEqualTo(403);
		assertThat(chain.getRequest()).isNull();
	}

	@Test
	void explainsAnUnknownShardOrAction() throws Exception {
		assertThat(post("/demo/shards/z/add", origin).body()).contains("The shards are [a, b, c, d, e]");
		assertThat(post("/demo/shards/a/melt", origin).body()).contains("The actions are");
	}

	private static HttpResponse<String> post(String path, String from) throws Exception {
		HttpRequest.Builder request = request(path).POST(HttpRequest.BodyPublishers.noBody());
		return send(from.isEmpty() ? request : request.header("Origin", from));
	}

	private static HttpRequest.Builder request(String path) {
		return HttpRequest.newBuilder(URI.create(origin + path));
	}

	private static HttpResponse<String> send(HttpRequest.Builder request) throws Exception {
		return HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString());
	}

}
