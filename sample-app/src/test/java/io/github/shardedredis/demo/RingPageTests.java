package io.github.shardedredis.demo;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.WebElement;
import org.springframework.mock.web.MockFilterChain;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.test.RedisServer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

@Timeout(600)
class RingPageTests {

	private static final HashRing FIRST_RING = HashRing
		.of(Stream.of("a", "b", "c").map((name) -> Shard.named(name, 1)).toList());

	@TempDir
	private static Path directory;

	private static DemoProcess demo;

	private static String origin;

	@BeforeAll
	static void serve() throws IOException {
		serve(0);
	}

	private static void serve(int port) throws IOException {
		// With the endpoint's throttle, a test decides how long a reshard lasts.
		demo = new DemoProcess(directory, Map.of("MANAGEMENT_ENDPOINT_SHARDS_ACCESS", "unrestricted"), "--serve",
				"--keys=" + (2000 - RingPage.PRODUCTS.size()), "--port=" + port);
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
		assertThat(post("/demo/reshard/undo", origin).body()).contains("pause, resume and cancel");
	}

	private static void tellEndpoint(String action, String json) throws Exception {
		HttpResponse<String> response = send(request("/actuator/shards/" + action).header("Origin", origin)
			.header("Content-Type", "application/json")
			.POST(HttpRequest.BodyPublishers.ofString(json)));
		assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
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

	/** Each test finds the keys on a, b and c, and leaves them there. */
	@Nested
	@TestInstance(TestInstance.Lifecycle.PER_CLASS)
	class InABrowser {

		@AutoClose
		private Browser browser;

		@BeforeAll
		void startBrowser() throws IOException {
			this.browser = new Browser();
		}

		@BeforeEach
		void open() {
			this.browser.resize(1280, 900);
			this.browser.driver().get(origin);
			this.browser.awaitText("#members", "keys on 3 shards");
		}

		@AfterEach
		void nothingIsLostAndNoScriptHasFailed() {
			assertThat(this.browser.number("#lost")).isZero();
			assertThat(this.browser.errors()).isEmpty();
		}

		@Test
		void showsAKeyAsText() {
			String key = "{<b>1</b>} a&b+c#%20,\"é";
			this.browser.find("#key").sendKeys(key);
			assertOwnerIsShown(key);
			assertThat(this.browser.find("#answer-tag").getText()).isEqualTo("<b>1</b>");
			assertThat(this.browser.driver().findElements(By.cssSelector("#answer code *"))).isEmpty();
		}

		@Test
		void looksUpTheWholeKeyOrSaysWhyNot() {
			this.browser.awaitText("#hint", "Type a key.*");
			for (String key : List.of(" ", "k".repeat(600), "€".repeat(10_000))) {
				this.browser.paste("#key", key);
				assertOwnerIsShown(key);
				this.browser.awaitText("#hint", "");
			}
			this.browser.find("#key").sendKeys("k");
			this.browser.awaitText("#hint", ".* at most 10,000 characters.*");
			this.browser.awaitText("#answer", "");
			this.browser.paste("#key", "");
			this.browser.awaitText("#hint", "Type a key.*");
		}

		private void assertOwnerIsShown(String key) {
			await().atMost(DemoProcess.PATIENCE)
				.until(() -> key.equals(this.browser.find("#answer-key").getDomProperty("textContent")));
			assertThat(this.browser.find("#answer-shard").getText()).isEqualTo(FIRST_RING.shardFor(key).name());
		}

		@Test
		void aFrozenShardKeepsItsKeysAndStandsInTheWayUntilItIsThawed() {
			this.browser.press("Freeze shard b");
			this.browser.awaitText("[data-shard=b] .health", "down");
			this.browser.awaitText("#failed", "[1-9][\\d,]*");
			awaitMoreReads(1);

			this.browser.driver().navigate().refresh();
			this.browser.awaitText("[data-shard=b] .keys", "unknown");
			this.browser.awaitText("#total", "2,000");
			this.browser.awaitText("#members", "keys on 3 shards");

			this.browser.greyButton("Add shard d").click();
			this.browser.awaitText("#problem", "Shard b is frozen. Thaw it before you add.*");
			this.browser.press("Thaw shard b");
			this.browser.awaitText("[data-shard=b] .health", "up");
			this.browser.awaitText("#problem", "");
			this.browser.awaitText("[data-shard=b] .keys", "[67]\\d\\d");
		}

		@Test
		void aReshardKeepsItsTotalAndWaitsForAThaw() throws Exception {
			tellEndpoint("reshard", "{\"weights\": \"d=1\", \"keysPerSecond\": 1}");
			this.browser.awaitText("#stage", "Moving keys");
			this.browser.greyButton("Add shard e").click();
			this.browser.awaitText("#problem", "A reshard is running.*");

			this.browser.press("Freeze shard d");
			this.browser.awaitText("#stage", "The reshard waits");
			this.browser.driver().navigate().refresh();
			this.browser.awaitText("#problem", "Shard d is frozen. Thaw it.");
			assertThat(this.browser.number("#total")).isEqualTo(2000);

			this.browser.greyButton("Cancel the reshard").click();
			this.browser.awaitText("#problem", "Shard d is frozen. Thaw it before you pause, resume or cancel.");

			tellEndpoint("throttle", "{\"keysPerSecond\": 0}");
			this.browser.press("Thaw shard d");
			this.browser.button("Drain shard d");
			this.browser.awaitText("#problem", "");
			this.browser.awaitText("[data-shard=d] .share", "2[45]\\.\\d %");
			this.browser.awaitText("[data-shard=d] .keys", "[45]\\d\\d");
			restoreFirstRing();
		}

		@Test
		void pausesResumesAndCancelsAReshard() throws Exception {
			this.browser.greyButton("Pause the reshard").click();
			this.browser.awaitText("#problem", "No keys are moving.*");
			// Callers that keep to a few keys leave the others for the sweep.
			switchNearCache(true);
			tellEndpoint("reshard", "{\"weights\": \"d=1\", \"keysPerSecond\": 1}");
			this.browser.button("Pause the reshard").sendKeys(Keys.ENTER);
			assertThat(this.browser.button("Resume the reshard")).isEqualTo(focus());
			this.browser.press("Resume the reshard");
			this.browser.awaitText("#stage", "Moving keys");
			this.browser.press("Pause the reshard");
			this.browser.awaitText("#stage", "The reshard is paused");
			this.browser.greyButton("Add shard e").click();
			this.browser.awaitText("#problem", "A reshard is paused.*");

			switchNearCache(false);
			this.browser.awaitText("[data-shard=d] .keys", "[2-5]\\d\\d");
			switchNearCache(true);
			this.browser.press("Cancel the reshard");
			this.browser.awaitText("#stage", "Moving keys back");
			tellEndpoint("throttle", "{\"keysPerSecond\": 0}");
			switchNearCache(false);
			this.browser.button("Add shard d");
			this.browser.awaitText("[data-shard=d] .keys", "0");
			this.browser.awaitText("#total", "2,000");
			this.browser.awaitText("#problem", "");
		}

		@Test
		void nearCachedReadsGoOnWithoutTheServers() {
			this.browser.awaitText("#read-rate", "[1-9][\\d,]*");
			switchNearCache(true);
			this.browser.driver().navigate().refresh();
			this.browser.find("#near-cache[aria-checked=true]");
			try (Jedis shard = new Jedis(HostAndPort.from(this.browser.find("[data-shard=a] .location").getText()))) {
				await().atMost(DemoProcess.PATIENCE).until(() -> {
					shard.configResetStat();
					awaitMoreReads(1000);
					return !shard.info("commandstats").contains("cmdstat_get:");
				});
			}
			long written = this.browser.number("#written");
			switchNearCache(false);
			await().atMost(DemoProcess.PATIENCE).until(() -> this.browser.number("#written") > written);
		}

		private void switchNearCache(boolean on) {
			this.browser.find("#near-cache[aria-checked=" + !on + "]").click();
			this.browser.find("#near-cache[aria-checked=" + on + "]");
		}

		private void awaitMoreReads(int count) {
			long verified = this.browser.number("#verified");
			await().atMost(DemoProcess.PATIENCE).until(() -> this.browser.number("#verified") >= verified + count);
		}

		@Test
		void saysWhyTheLastShardCannotBeDrained() throws Exception {
			tellEndpoint("reshard", "{\"weights\": \"a=0,b=0\"}");
			this.browser.awaitText("#detail", "The last shard cannot be drained.*");
			this.browser.awaitText("[data-shard=c] .keys", "2,000");
			this.browser.greyButton("Drain shard c").click();
			this.browser.awaitText("#problem", "The last shard cannot be drained.*");
			restoreFirstRing();
			this.browser.awaitText("#problem", "");
		}

		@Test
		void showsTheLibrarysRefusalForAWhile() throws Exception {
			try (Jedis spare = new Jedis(HostAndPort.from(this.browser.find("[data-shard=e] .location").getText()))) {
				spare.set("junk", "1");
				this.browser.press("Add shard e");
				this.browser.awaitText("#problem", "The last reshard was refused. .+");
				spare.del("junk");
			}
			this.browser.awaitText("#problem", "");
			restoreFirstRing();
		}

		@Test
		void addsAndDrainsAShardByKeyboardWithoutLosingTheFocus() {
			this.browser.button("Add shard e").sendKeys(Keys.ENTER);
			assertThat(this.browser.button("Drain shard e")).isEqualTo(focus());
			focus().sendKeys(Keys.SPACE);
			assertThat(this.browser.button("Add shard e")).isEqualTo(focus());
			this.browser.awaitText("[data-shard=e] .keys", "0");
			this.browser.awaitText("#total", "2,000");
		}

		private WebElement focus() {
			return this.browser.driver().switchTo().activeElement();
		}

		private void restoreFirstRing() throws Exception {
			tellEndpoint("reshard", "{}");
			this.browser.awaitText("#members", "keys on 3 shards");
			this.browser.button("Drain shard a");
		}

		@Test
		void fitsTheWindowWithTheStatusInSightOfTheButtons() {
			this.browser.paste("#key", "k".repeat(600));
			this.browser.awaitText("#answer-key", "k+");
			List.of(320, 390, 720, 1100, 1280).forEach(this::assertFits);
		}

		private void assertFits(int width) {
			this.browser.resize(width, 740);
			this.browser.awaitText("[data-shard=a] .share", "3\\d\\.\\d %");
			this.browser.awaitText("[data-shard=a] .location", "127.0.0.1:\\d+");
			assertThat(this.browser.script("""
					return [...document.querySelectorAll('html, .panel, .counters div, tbody tr > *')]
						.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.outerHTML.slice(0, 60))
					""")).as("what overflows %d px", width).isEqualTo(List.of());
			assertThat(this.browser
				.script("""
						return [...document.querySelectorAll('tbody button')].every((button) => {
							button.scrollIntoView({ block: 'center' });
							const status = document.getElementById('status').getBoundingClientRect();
							const { top, bottom } = button.getBoundingClientRect();
							return status.top > -1 && status.top < innerHeight && (status.bottom <= top || status.top >= bottom);
						})
						"""))
				.as("the status is in sight at %d px", width)
				.isEqualTo(true);
		}

		@Test
		void followsARestartOfTheDemo() throws IOException {
			this.browser.awaitText("[data-shard=a] .rate", "[1-9][\\d,]*");
			int port = URI.create(origin).getPort();
			demo.interrupt();
			assertThat(demo.output()).contains("none lost");
			this.browser.awaitText("#stage", "The demo does not answer");
			this.browser.awaitText("#detail", ".* scripts/demo --serve --port " + port + "\\..*");
			this.browser.awaitText("#problem", "");
			this.browser.script("""
					window.rates = [];
					const cell = document.querySelector('[data-shard=a] .rate');
					new MutationObserver(() => rates.push(cell.textContent)).observe(cell, { childList: true });
					""");

			serve(port);
			this.browser.awaitText("[data-shard=a] .location", demo.awaitOutput("a +(127.0.0.1:\\d+)").group(1));
			this.browser.awaitText("[data-shard=a] .rate", "[1-9][\\d,]*");
			this.browser.awaitText("#stage", "Every key is on its shard");
			assertThat(this.browser.script("return rates.join(' ')")).asString().isNotEmpty().doesNotContain("-");
		}

	}

}
