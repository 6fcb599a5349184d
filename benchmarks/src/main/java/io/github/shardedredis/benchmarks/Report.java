package io.github.shardedredis.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;

import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/**
 * The figures of a run, as Markdown tables that also read well in a terminal.
 */
final class Report {

	static final String BEGIN = "<!-- results: written by scripts/bench -->";

	static final String END = "<!-- end of results -->";

	private final Map<Section, List<Row>> tables = new EnumMap<>(Section.class);

	private final List<Chart.Bar> bars = new ArrayList<>();

	private final List<String> notes = new ArrayList<>();

	Row row(Section section) {
		Row row = new Row();
		this.tables.computeIfAbsent(section, (key) -> new ArrayList<>()).add(row);
		return row;
	}

	void bar(Chart.Bar bar) {
		this.bars.add(bar);
	}

	void note(String note) {
		this.notes.add(note);
	}

	String markdown() {
		StringJoiner blocks = new StringJoiner("\n\n");
		this.notes.forEach(blocks::add);
		this.tables.forEach((section, rows) -> blocks.add("### " + section.title()).add(table(rows)));
		return blocks.toString();
	}

	/**
	 * Replaces what stands between the page's markers, and draws the chart beside it.
	 */
	void writeTo(Path page) throws IOException {
		String chart = StringUtils.stripFilenameExtension(page.getFileName().toString()) + ".svg";
		Files.writeString(page,
				replaceResults(page, "![Throughput as a multiple of the best peer's](" + chart + ")\n\n" + markdown()));
		Files.writeString(page.resolveSibling(chart), Chart.draw(this.bars));
	}

	static String replaceResults(Path page, String results) throws IOException {
		String text = Files.readString(page);
		int begin = text.indexOf(BEGIN);
		int end = text.indexOf(END);
		Assert.isTrue(begin >= 0 && end > begin, () -> page + " needs the lines " + BEGIN + " and " + END);
		return text.substring(0, begin) + BEGIN + "\n\n" + results + "\n\n" + text.substring(end);
	}

	private static String table(List<Row> rows) {
		Map<String, Integer> widths = new LinkedHashMap<>();
		for (Row row : rows) {
			row.cells
				.forEach((column, text) -> widths.merge(column, Math.max(column.length(), text.length()), Math::max));
		}
		StringJoiner lines = new StringJoiner("\n");
		lines.add(line(widths, (column) -> column)).add(line(widths, (column) -> "---"));
		rows.forEach((row) -> lines.add(line(widths, (column) -> row.cells.getOrDefault(column, ""))));
		return lines.toString();
	}

	private static String line(Map<String, Integer> widths, UnaryOperator<String> cell) {
		StringJoiner line = new StringJoiner(" | ", "| ", " |");
		widths.forEach((column, width) -> line.add(String.format("%-" + width + "s", cell.apply(column))));
		return line.toString();
	}

	/**
	 * One line of a table. A table has the columns that any of its rows names.
	 */
	static final class Row {

		private final Map<String, String> cells = new LinkedHashMap<>();

		Row cell(String column, String text) {
			this.cells.put(column, text);
			return this;
		}

		void met(boolean met) {
			cell("Met", met ? "yes" : "**no**");
		}

	}

}
