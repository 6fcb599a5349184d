package io.github.shardedredis.demo;

import java.io.File;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

import org.openqa.selenium.By;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.remote.RemoteWebDriver;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

/**
 * Headless Chromium from the {@code PATH}, which can reach nothing but loopback.
 */
final class Browser implements AutoCloseable {

	private final ChromeDriverService service;

	private final RemoteWebDriver driver;

	/** Skips the test if Chromium is missing, except in CI. */
	Browser() throws IOException {
		ChromeOptions options = new ChromeOptions().setBinary(program("chromium"))
			.addArguments("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu", "--no-proxy-server",
					"--window-size=1280,900", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
		options.setCapability("goog:loggingPrefs", Map.of("browser", "WARNING"));
		this.service = new ChromeDriverService.Builder().usingDriverExecutable(program("chromedriver"))
			.withTimeout(DemoProcess.PATIENCE)
			.build();
		this.service.start();
		try {
			this.driver = new RemoteWebDriver(this.service.getUrl(), options, false);
		}
		catch (RuntimeException ex) {
			this.service.stop();
			throw ex;
		}
	}

	private static File program(String name) {
		Optional<File> program = Stream.of(System.getenv("PATH").split(File.pathSeparator))
			.map((directory) -> new File(directory, name))
			.filter(File::canExecute)
			.findFirst();
		String missing = name + " is not on the PATH. Debian has it in chromium and chromium-driver.";
		assumeTrue(program.isPresent() || System.getenv("CI") != null, missing);
		return program.orElseThrow(() -> new IllegalStateException(missing));
	}

	RemoteWebDriver driver() {
		return this.driver;
	}

	WebElement find(String selector) {
		return await(selector).atMost(DemoProcess.PATIENCE)
			.pollDelay(Duration.ZERO)
			.until(() -> this.driver.findElements(By.cssSelector(selector)), (found) -> !found.isEmpty())
			.get(0);
	}

	long number(String selector) {
		return Long.parseLong(find(selector).getText().replace(",", ""));
	}

	void awaitText(String selector, String regex) {
		await().atMost(DemoProcess.PATIENCE)
			.untilAsserted(() -> assertThat(find(selector).getText()).as(selector).matches(regex));
	}

	void press(String label) {
		find("button[aria-label='" + label + "']:enabled").click();
	}

	@Override
	public void close() {
		try {
			this.driver.quit();
		}
		finally {
			this.service.stop();
		}
	}

}
