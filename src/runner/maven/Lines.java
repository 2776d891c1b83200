import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.stream.Stream;
import org.jacoco.agent.AgentJar;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.IClassCoverage;
import org.jacoco.core.analysis.ICounter;
import org.jacoco.core.data.ExecutionData;
import org.jacoco.core.tools.ExecFileLoader;

/** `agent FILE` writes out JaCoCo's agent. `FOLDER MODULE...` turns each `.exec` file in a folder into lcov. */
public final class Lines {
    public static void main(String[] args) throws IOException {
        if (args[0].equals("agent")) {
            AgentJar.extractTo(new File(args[1]));
            return;
        }
        List<String> modules = List.of(args).subList(1, args.length);
        try (Stream<Path> files = Files.list(Paths.get(args[0]))) {
            List.of(files.filter(file -> file.toString().endsWith(".exec")).toArray(Path[]::new))
                .parallelStream()
                .forEach(file -> convert(file, modules));
        }
    }

    private static void convert(Path exec, List<String> modules) {
        StringBuilder lcov = new StringBuilder("TN:\n");
        try {
            ExecFileLoader loader = new ExecFileLoader();
            loader.load(exec.toFile());
            for (ExecutionData data : loader.getExecutionDataStore().getContents()) {
                for (String module : modules) {
                    File compiled = new File(module, "target/classes/" + data.getName() + ".class");
                    if (data.hasHits() && compiled.isFile()) {
                        new Analyzer(loader.getExecutionDataStore(), type -> write(type, module, lcov)).analyzeAll(compiled);
                    }
                }
            }
            Files.writeString(Paths.get(exec.toString().replaceAll("exec$", "info")), lcov);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static void write(IClassCoverage type, String module, StringBuilder lcov) {
        String file = type.getPackageName() + "/" + type.getSourceFileName();
        Stream<File> places = Stream.of("java", "kotlin", "scala", "groovy").map(l -> new File(module, "src/main/" + l + "/" + file));
        lcov.append("SF:").append(places.filter(File::isFile).findFirst().map(File::getPath).orElse("./" + file)).append('\n');
        for (int line = Math.max(1, type.getFirstLine()); line <= type.getLastLine(); line++) {
            ICounter instructions = type.getLine(line).getInstructionCounter();
            if (instructions.getTotalCount() > 0) lcov.append("DA:" + line + "," + instructions.getCoveredCount() + "\n");
        }
        lcov.append("end_of_record\n");
    }
}
