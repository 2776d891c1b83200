import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jacoco.agent.AgentJar;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.IClassCoverage;
import org.jacoco.core.analysis.ICounter;
import org.jacoco.core.analysis.IMethodCoverage;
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
            Path entries = Paths.get(exec.toString().replaceAll("exec$", "entered"));
            Set<String> entered = Set.copyOf(Files.exists(entries) ? Files.readAllLines(entries) : List.of());
            Set<String> types = new TreeSet<>();
            entered.forEach(method -> types.add(method.split("\t")[0]));
            loader.getExecutionDataStore().getContents().stream().filter(ExecutionData::hasHits).forEach(data -> types.add(data.getName()));
            for (String name : types) {
                for (String module : modules) {
                    File compiled = new File(module, "target/classes/" + name + ".class");
                    if (compiled.isFile()) {
                        new Analyzer(loader.getExecutionDataStore(), type -> write(type, entered, module, lcov)).analyzeAll(compiled);
                    }
                }
            }
            Files.writeString(Paths.get(exec.toString().replaceAll("exec$", "info")), lcov);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static void write(IClassCoverage type, Set<String> entered, String module, StringBuilder lcov) {
        String file = type.getPackageName() + "/" + type.getSourceFileName();
        Stream<File> places = Stream.of("java", "kotlin", "scala", "groovy").map(l -> new File(module, "src/main/" + l + "/" + file));
        lcov.append("SF:").append(places.filter(File::isFile).findFirst().map(File::getPath).orElse("./" + file)).append('\n');
        for (int line = Math.max(1, type.getFirstLine()); line <= type.getLastLine(); line++) {
            ICounter instructions = type.getLine(line).getInstructionCounter();
            if (instructions.getTotalCount() > 0) lcov.append("DA:" + line + "," + instructions.getCoveredCount() + "\n");
        }
        for (IMethodCoverage method : type.getMethods()) {
            boolean isEntered = entered.contains(type.getName() + "\t" + method.getName() + method.getDesc());
            if (isEntered && method.getFirstLine() > 0 && method.getInstructionCounter().getCoveredCount() == 0) {
                lcov.append("DA:" + method.getFirstLine() + ",1\n");
            }
        }
        lcov.append("end_of_record\n");
    }
}
