package io.github.shardedredis.autoconfigure;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * A page of the manual, as tests read it.
 *
 * @param text its Markdown
 */
public record ManualPage(String text) {

	public static ManualPage of(String name) {
		try {
			return new ManualPage(Files.readString(Path.of("..", "docs", name)));
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	public List<String> blocks(String language) {
		return Pattern.compile("(?s)```" + language + "\\R(.*?)```")
			.matcher(this.text)
			.results()
			.map((block) -> block.group(1))
			.toList();
	}

	/**
	 * Maps the first cell of each row that is one name to the second, both without
	 * backticks.
	 */
	public Map<String, String> rows() {
		return Pattern.compile("(?m)^\\| `([^`]+)` \\|([^|]*)\\|[^|\\n]*\\|$")
			.matcher(this.text)
			.results()
			.collect(Collectors.toMap((row) -> row.group(1), (row) -> row.group(2).replace("`", "").strip()));
	}

}
