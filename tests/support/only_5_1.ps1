# Prints each syntax error of the scripts named, and each use of what Windows PowerShell 5.1 lacks.
$newerSyntax = 'TernaryExpressionAst', 'PipelineChainAst'
$newerTokens = 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket', 'Clean'
$newerVariables = 'IsWindows', 'IsLinux', 'IsCoreCLR', 'PSStyle', 'PSNativeCommandArgumentPassing'
# Of .NET Core, and not of .NET Framework 4.
$newerMembers = 'ArgumentList', 'GetRelativePath', 'IsPathFullyQualified', 'HashData', 'ToHexString', 'WaitForExitAsync', 'ProcessPath'
# The cmdlets that the scripts may use, each with the parameters that they use. All are in 5.1.
$cmdlets = @{
    'Add-Type' = 'AssemblyName Namespace Name MemberDefinition'; 'ConvertFrom-Json' = ''; 'ConvertTo-Json' = ''; 'ForEach-Object' = ''
    'Get-AuthenticodeSignature' = 'LiteralPath'; 'Get-CimInstance' = 'Filter'; 'Get-Command' = 'CommandType ErrorAction'
    'Get-FileHash' = 'LiteralPath Algorithm'; 'Get-Process' = ''; 'Move-Item' = 'LiteralPath Destination Force'; 'New-Object' = ''
    'Out-Null' = ''; 'Read-Host' = ''; 'Select-Object' = 'First Skip ExpandProperty'; 'Set-StrictMode' = 'Version'
    'Sort-Object' = 'Descending'; 'Start-Process' = 'Verb Wait'; 'Start-Sleep' = ''; 'Where-Object' = ''
    'Write-Host' = ''; 'Write-Progress' = 'Completed'
}

foreach ($file in $args) {
    $tokens = $errors = $null
    $tree = [Management.Automation.Language.Parser]::ParseFile($file, [ref]$tokens, [ref]$errors)
    $nodes = $tree.FindAll({ $true }, $true)
    $own = @($nodes | Where-Object { $_.GetType().Name -eq 'FunctionDefinitionAst' }).Name
    $faults = @($errors) + @($tokens | Where-Object {
            $_.Kind -in $newerTokens -or ($_.Kind -eq 'StringExpandable' -and $_.Text -cmatch '`[eu]') -or
            ($_.Kind -eq 'Number' -and $_.Text -match '^0b|\d[ysnu]') -or $_.Text -match '[^\x00-\x7f]' })
    $faults += @($nodes | Where-Object {
            $kind = $_.GetType().Name
            $name = if ($kind -eq 'CommandAst') { $_.GetCommandName() }
            $kind -in $newerSyntax -or ($kind -eq 'PipelineAst' -and $_.Background) -or
            ($kind -eq 'VariableExpressionAst' -and $_.VariablePath.UserPath -in $newerVariables) -or
            ($kind -like '*MemberExpressionAst' -and "$($_.Member)" -in $newerMembers) -or
            ($name -and $name -notin $own -and (-not $cmdlets.ContainsKey($name) -or
                @($_.CommandElements.ParameterName | Where-Object { $_ -and $_ -notin -split $cmdlets[$name] })))
        })
    foreach ($fault in $faults) { "${file}:$($fault.Extent.StartLineNumber): $($fault.Extent.Text)" }
}
