# Written by cudaplan. Run it in PowerShell to put this environment's programs and DLLs on PATH.
$settings = [IO.File]::ReadAllText([IO.Path]::Combine($PSScriptRoot, 'cudaplan-env.json')) | ConvertFrom-Json
$others = @($env:Path -split ';' | Where-Object { $settings.folders -notcontains $_ })
$env:Path = (@($settings.folders) + $others) -join ';'
foreach ($variable in $settings.variables) {
    $name, $value = $variable -split '=', 2
    [Environment]::SetEnvironmentVariable($name, $value)
}
